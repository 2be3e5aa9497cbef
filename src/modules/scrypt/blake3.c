/* BLAKE3 of exactly one block, which is all that a Spacemesh commitment needs. */
#include "hashes.h"

#include <string.h>

enum { CHUNK_START = 1, CHUNK_END = 2, ROOT = 8 };

/* Mixes two message words into a column of the state (turn 0 to 3) or a diagonal (4 to 7). */
static void mix(uint32_t *v, int turn, const uint32_t *message) {
  static const int rotations[2][2] = {{16, 12}, {8, 7}};
  int slant = turn / 4;
  uint32_t *a = v + turn % 4, *b = v + 4 + (turn + slant) % 4;
  uint32_t *c = v + 8 + (turn + 2 * slant) % 4, *d = v + 12 + (turn + 3 * slant) % 4;
  for (int half = 0; half < 2; half++) {
    *a += *b + message[half];
    *d = lcl_rotate_right(*d ^ *a, rotations[half][0]);
    *c += *d;
    *b = lcl_rotate_right(*b ^ *c, rotations[half][1]);
  }
}

void lcl_blake3_block(const uint8_t *block, uint8_t *digest) {
  static const int shuffle[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
  uint32_t v[16] = {[14] = 64, [15] = CHUNK_START | CHUNK_END | ROOT}, message[16] = {0};
  Digest sha256 = lcl_sha256(); /* whose initial words BLAKE3 shares */
  for (int i = 0; i < 12; i++)
    v[i] = sha256.state.words[i % 8];
  for (int i = 0; i < 64; i++)
    message[i / 4] |= (uint32_t)block[i] << (i % 4 * 8);

  for (int round = 0; round < 7; round++) {
    for (int turn = 0; turn < 8; turn++)
      mix(v, turn, message + 2 * turn);
    uint32_t before[16];
    memcpy(before, message, sizeof before);
    for (int i = 0; i < 16; i++)
      message[i] = before[shuffle[i]];
  }
  for (int i = 0; i < 32; i++)
    digest[i] = (uint8_t)((v[i / 4] ^ v[i / 4 + 8]) >> (i % 4 * 8));
}
