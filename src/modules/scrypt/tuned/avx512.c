/* The mixers for AVX-512: four hashes a vector. */
#ifdef __x86_64__
#include <immintrin.h>

/* Some versions of clang count vectors of 512 bits as a feature of their own, which zig turns off.
 */
#if defined(__clang__) && !defined(__apple_build_version__) && __clang_major__ >= 18 &&            \
    __clang_major__ <= 21
#define TARGET __attribute__((target("avx512f,evex512")))
#else
#define TARGET __attribute__((target("avx512f")))
#endif
#define HASHES 4
typedef __m512i Row;

#define ADD _mm512_add_epi32
#define XOR _mm512_xor_si512
#define ROTATE _mm512_rol_epi32
#define TURN(a, by) _mm512_shuffle_epi32(a, (_MM_PERM_ENUM)(0xE4E4 >> 2 * (by)&0xFF))

#define EVEN_QUARTERS(a, b) _mm512_shuffle_i32x4(a, b, 0x88)
#define ODD_QUARTERS(a, b) _mm512_shuffle_i32x4(a, b, 0xDD)

static inline TARGET void transpose(Row *rows) {
  Row a = EVEN_QUARTERS(rows[0], rows[1]), b = ODD_QUARTERS(rows[0], rows[1]);
  Row c = EVEN_QUARTERS(rows[2], rows[3]), d = ODD_QUARTERS(rows[2], rows[3]);
  rows[0] = EVEN_QUARTERS(a, c), rows[1] = EVEN_QUARTERS(b, d);
  rows[2] = ODD_QUARTERS(a, c), rows[3] = ODD_QUARTERS(b, d);
}

#define gather transpose
#define scatter transpose

#include "block_mix.h"

DEFINE_MIXER(avx512, 4);
DEFINE_MIXER(avx512, 8);
#endif
