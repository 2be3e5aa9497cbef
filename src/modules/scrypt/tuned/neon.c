/* The mixers for Arm's NEON: one hash a vector. */
#ifdef __ARM_NEON
#include <arm_neon.h>

#define TARGET
#define HASHES 1
typedef uint32x4_t Row;

#define ADD vaddq_u32
#define XOR veorq_u32
#define ROTATE(a, bits) vsriq_n_u32(vshlq_n_u32(a, bits), a, 32 - (bits))
#define TURN(a, by) vextq_u32(a, a, by)
#define gather(rows)
#define scatter(rows)

#include "block_mix.h"

DEFINE_MIXER(neon, 2);
DEFINE_MIXER(neon, 4);
#endif
