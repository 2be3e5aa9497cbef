/* The mixers for AVX2: two hashes a vector. */
#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2")))
#define HASHES 2
typedef __m256i Row;

#define ADD _mm256_add_epi32
#define XOR _mm256_xor_si256
#define TURN(a, by) _mm256_shuffle_epi32(a, 0xE4E4 >> 2 * (by)&0xFF)

/* By whole bytes it takes one instruction. `order` has the first word's. */
#define SHUFFLE_BYTES(a, order)                                                                    \
  _mm256_shuffle_epi8(                                                                             \
      a, _mm256_broadcastsi128_si256(_mm_setr_epi32(order, (order) + 0x04040404,                   \
                                                    (order) + 0x08080808, (order) + 0x0C0C0C0C)))
#define ROTATE(a, bits)                                                                            \
  ((bits) == 8    ? SHUFFLE_BYTES(a, 0x02010003)                                                   \
   : (bits) == 16 ? SHUFFLE_BYTES(a, 0x01000302)                                                   \
                  : XOR(_mm256_slli_epi32(a, bits), _mm256_srli_epi32(a, 32 - (bits))))

#define LOW_HALVES(a, b) _mm256_permute2x128_si256(a, b, 0x20)
#define HIGH_HALVES(a, b) _mm256_permute2x128_si256(a, b, 0x31)

static inline TARGET void gather(Row *rows) {
  Row a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  rows[0] = LOW_HALVES(a, c), rows[1] = HIGH_HALVES(a, c);
  rows[2] = LOW_HALVES(b, d), rows[3] = HIGH_HALVES(b, d);
}

static inline TARGET void scatter(Row *rows) {
  Row a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  rows[0] = LOW_HALVES(a, b), rows[1] = LOW_HALVES(c, d);
  rows[2] = HIGH_HALVES(a, b), rows[3] = HIGH_HALVES(c, d);
}

#include "block_mix.h"

DEFINE_MIXER(avx2, 2);
DEFINE_MIXER(avx2, 4);
#endif
