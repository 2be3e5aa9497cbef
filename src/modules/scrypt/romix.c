#include "hashes.h"

#include "base/wipe.h"

#include <stdlib.h>

static inline uint32_t left(uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

static inline void salsa(uint32_t *x, int a, int b, int c, int d) {
  x[b] ^= left(x[a] + x[d], 7);
  x[c] ^= left(x[b] + x[a], 9);
  x[d] ^= left(x[c] + x[b], 13);
  x[a] ^= left(x[d] + x[c], 18);
}

static inline void chacha_half(uint32_t *x, int a, int b, int c, int d, int first, int second) {
  x[a] += x[b];
  x[d] = left(x[d] ^ x[a], first);
  x[c] += x[d];
  x[b] = left(x[b] ^ x[c], second);
}

static inline void chacha(uint32_t *x, int a, int b, int c, int d) {
  chacha_half(x, a, b, c, d, 16, 12);
  chacha_half(x, a, b, c, d, 8, 7);
}

/* output = Core(previous xor input) */
static void core(uint32_t *output, const uint32_t *previous, const uint32_t *input,
                 bool is_chacha) {
  uint32_t x[16];
  for (int i = 0; i < 16; i++)
    x[i] = output[i] = previous[i] ^ input[i];
  for (int round = 0; is_chacha && round < 8; round += 2) {
    chacha(x, 0, 4, 8, 12), chacha(x, 1, 5, 9, 13), chacha(x, 2, 6, 10, 14),
        chacha(x, 3, 7, 11, 15);
    chacha(x, 0, 5, 10, 15), chacha(x, 1, 6, 11, 12), chacha(x, 2, 7, 8, 13),
        chacha(x, 3, 4, 9, 14);
  }
  for (int round = 0; !is_chacha && round < 8; round += 2) {
    salsa(x, 0, 4, 8, 12), salsa(x, 5, 9, 13, 1), salsa(x, 10, 14, 2, 6), salsa(x, 15, 3, 7, 11);
    salsa(x, 0, 1, 2, 3), salsa(x, 5, 6, 7, 4), salsa(x, 10, 11, 8, 9), salsa(x, 15, 12, 13, 14);
  }
  for (int i = 0; i < 16; i++)
    output[i] += x[i];
}

static void block_mix(uint32_t *output, const uint32_t *input, size_t r, bool is_chacha) {
  const uint32_t *previous = input + 32 * r - 16;
  for (size_t i = 0; i < 2 * r; i++) {
    uint32_t *place = output + 16 * (i / 2 + i % 2 * r);
    core(place, previous, input + 16 * i, is_chacha);
    previous = place;
  }
}

bool lcl_romix(uint8_t *block, uint64_t n, size_t r, bool is_chacha) {
  size_t words = 32 * r;
  uint32_t *table = n + 2 <= SIZE_MAX / (4 * words) ? calloc(n + 2, 4 * words) : NULL;
  if (!table)
    return false;
  uint32_t *x = table + n * words, *sum = x + words;
  for (size_t i = 0; i < 4 * words; i++)
    table[i / 4] |= (uint32_t)block[i] << (i % 4 * 8);
  for (uint64_t step = 0; step < n; step++)
    block_mix(table + (step + 1) * words, table + step * words, r, is_chacha);
  for (uint64_t step = 0; step < n; step++) {
    const uint32_t *entry = table + (x[words - 16] & (n - 1)) * words;
    for (size_t i = 0; i < words; i++)
      sum[i] = x[i] ^ entry[i];
    block_mix(x, sum, r, is_chacha);
  }
  for (size_t i = 0; i < 4 * words; i++)
    block[i] = (uint8_t)(x[i / 4] >> (i % 4 * 8));
  /* Its first entries would let a guess at the password be tested cheaply. */
  lcl_wipe(table, (n + 2) * 4 * words);
  free(table);
  return true;
}
