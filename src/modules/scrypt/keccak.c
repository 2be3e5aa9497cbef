#include "hashes.h"

enum { RATE = 72 };

static uint64_t left(uint64_t lane, int bits) {
  return lane << bits | lane >> (-bits & 63);
}

static void theta(uint64_t *lanes) {
  uint64_t columns[5] = {0};
#pragma GCC unroll 64
  for (int i = 0; i < 25; i++)
    columns[i % 5] ^= lanes[i];
#pragma GCC unroll 64
  for (int i = 0; i < 25; i++)
    lanes[i] ^= columns[(i + 4) % 5] ^ left(columns[(i + 1) % 5], 1);
}

static void rho_and_pi(uint64_t *lanes) {
  uint64_t carried = lanes[1];
#pragma GCC unroll 64
  for (int step = 1, x = 1, y = 0, bits = 1; step <= 24; bits += ++step) {
    int row = (2 * x + 3 * y) % 5;
    x = y;
    y = row;
    uint64_t displaced = lanes[5 * y + x];
    lanes[5 * y + x] = left(carried, bits % 64);
    carried = displaced;
  }
}

static void chi(uint64_t *lanes) {
#pragma GCC unroll 64
  for (int y = 0; y < 5; y++) {
    uint64_t *row = lanes + 5 * y, before[5];
#pragma GCC unroll 64
    for (int x = 0; x < 5; x++)
      before[x] = row[x];
#pragma GCC unroll 64
    for (int x = 0; x < 5; x++)
      row[x] ^= ~before[(x + 1) % 5] & before[(x + 2) % 5];
  }
}

/* The round constants come from a shift register, whose next state this returns. */
static unsigned iota(uint64_t *lanes, unsigned shift_register) {
#pragma GCC unroll 64
  for (int bit = 1; bit <= 64; bit *= 2) {
    lanes[0] ^= (uint64_t)(shift_register & 1) << (bit - 1);
    shift_register = shift_register << 1 ^ (shift_register & 0x80 ? 0x171 : 0);
  }
  return shift_register;
}

static void compress(Digest *digest) {
  uint64_t *lanes = digest->state.lanes;
  for (int i = 0; i < RATE; i++)
    lanes[i / 8] ^= (uint64_t)digest->block[i] << (i % 8 * 8);
  unsigned shift_register = 1;
  for (int round = 0; round < 24; round++) {
    theta(lanes);
    rho_and_pi(lanes);
    chi(lanes);
    shift_register = iota(lanes, shift_register);
  }
}

static void finish(Digest *digest, uint8_t *output) {
  uint8_t padding[RATE] = {0x01};
  size_t length = RATE - digest->length % RATE;
  padding[length - 1] |= 0x80;
  lcl_digest_add(digest, padding, length);
  for (int i = 0; i < 64; i++)
    output[i] = (uint8_t)(digest->state.lanes[i / 8] >> (i % 8 * 8));
}

Digest lcl_keccak512(void) {
  return (Digest){.block_size = RATE,
                  .output_size = 64,
                  .compress = compress,
                  .finish = finish,
                  .state.lanes = {0}};
}
