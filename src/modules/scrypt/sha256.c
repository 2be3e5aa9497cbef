#include "hashes.h"

static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static void compress(Digest *digest) {
  uint32_t w[64], v[8];
  for (size_t t = 0; t < 16; t++) {
    const uint8_t *bytes = digest->block + 4 * t;
    w[t] = (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
  }
  for (int t = 16; t < 64; t++)
    w[t] = w[t - 16] +
           (lcl_rotate_right(w[t - 15], 7) ^ lcl_rotate_right(w[t - 15], 18) ^ w[t - 15] >> 3) +
           w[t - 7] +
           (lcl_rotate_right(w[t - 2], 17) ^ lcl_rotate_right(w[t - 2], 19) ^ w[t - 2] >> 10);
  memcpy(v, digest->state.words, sizeof v);
#pragma GCC unroll 64
  for (int t = 0; t < 64; t++) {
    uint32_t first =
        v[7] +
        (lcl_rotate_right(v[4], 6) ^ lcl_rotate_right(v[4], 11) ^ lcl_rotate_right(v[4], 25)) +
        ((v[4] & v[5]) ^ (~v[4] & v[6])) + round_constants[t] + w[t];
    uint32_t second =
        (lcl_rotate_right(v[0], 2) ^ lcl_rotate_right(v[0], 13) ^ lcl_rotate_right(v[0], 22)) +
        ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
#pragma GCC unroll 64
    for (int i = 7; i > 0; i--)
      v[i] = v[i - 1];
    v[4] += first;
    v[0] = first + second;
  }
  for (int i = 0; i < 8; i++)
    digest->state.words[i] += v[i];
}

static void finish(Digest *digest, uint8_t *output) {
  uint8_t padding[64 + 8] = {0x80};
  size_t length = 64 - (digest->length + 8) % 64;
  for (size_t i = 0; i < 8; i++)
    padding[length + i] = (uint8_t)(digest->length * 8 >> (56 - 8 * i));
  lcl_digest_add(digest, padding, length + 8);
  for (int i = 0; i < 32; i++)
    output[i] = (uint8_t)(digest->state.words[i / 4] >> (24 - i % 4 * 8));
}

Digest lcl_sha256(void) {
  return (Digest){.block_size = 64,
                  .output_size = 32,
                  .compress = compress,
                  .finish = finish,
                  .state.words = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                  0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}
