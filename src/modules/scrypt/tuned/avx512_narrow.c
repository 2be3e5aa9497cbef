/* The mixer for one hash with AVX-512, whose rotation shortens the chain by a quarter. */
#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512vl")))
#define HASHES 1
typedef __m128i Row;

#define ADD _mm_add_epi32
#define XOR _mm_xor_si128
#define ROTATE _mm_rol_epi32
#define TURN(a, by) _mm_shuffle_epi32(a, 0xE4E4 >> 2 * (by)&0xFF)
#define gather(rows)
#define scatter(rows)

#include "block_mix.h"

DEFINE_MIXER(avx512, 1);
#endif
