/* The mixers for any x86-64 processor: one hash a vector. */
#ifdef __x86_64__
#include <immintrin.h>

#define TARGET
#define HASHES 1
typedef __m128i Row;

#define ADD _mm_add_epi32
#define XOR _mm_xor_si128
#define ROTATE(a, bits) XOR(_mm_slli_epi32(a, bits), _mm_srli_epi32(a, 32 - (bits)))
#define TURN(a, by) _mm_shuffle_epi32(a, 0xE4E4 >> 2 * (by)&0xFF)
#define gather(rows)
#define scatter(rows)

#include "block_mix.h"

DEFINE_MIXER(sse2, 1);
DEFINE_MIXER(sse2, 2);
#endif
