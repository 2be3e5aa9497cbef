/* BlockMix, written once for every type of vector. The file that includes this defines first:
 *
 *   TARGET          the attribute that allows its instructions
 *   Row             one row of a Block for each of HASHES hashes
 *   ADD(a, b), XOR(a, b)
 *   ROTATE(a, bits) each word to the left
 *   TURN(a, by)     gives each word the value that is `by` places on in its row
 *   gather(rows), scatter(rows)   between four Rows in the order of memory, which is hash by hash,
 *                   and the four rows of all their hashes
 *
 * It then makes mixers with DEFINE_MIXER. A core is one chain of dependent instructions, so a mixer
 * may interleave several chains to keep the processor busy. */
#ifndef LCL_BLOCK_MIX_H
#define LCL_BLOCK_MIX_H

#include "mixer.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline)) TARGET
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name */
#define FOR_EACH(i, count) _Pragma("GCC unroll 8") for (int i = 0; i < (count); i++)

enum { MOST_CHAINS = 4 };

#define SALSA_STEP(to, i, j, bits)                                                                 \
  FOR_EACH(chain, chains)                                                                          \
  x[chain][to] = XOR(x[chain][to], ROTATE(ADD(x[chain][i], x[chain][j]), bits))

#define CHACHA_STEP(to, i, j, bits)                                                                \
  FOR_EACH(chain, chains) {                                                                        \
    x[chain][i] = ADD(x[chain][i], x[chain][j]);                                                   \
    x[chain][to] = ROTATE(XOR(x[chain][to], x[chain][i]), bits);                                   \
  }

#define TURN_ROW(row, by)                                                                          \
  FOR_EACH(chain, chains)                                                                          \
  x[chain][row] = TURN(x[chain][row], by)

INLINE void salsa_round(Row x[][4], int chains, int b, int d) {
  SALSA_STEP(b, 0, d, 7);
  SALSA_STEP(2, b, 0, 9);
  SALSA_STEP(d, 2, b, 13);
  SALSA_STEP(0, d, 2, 18);
  TURN_ROW(b, 3);
  TURN_ROW(2, 2);
  TURN_ROW(d, 1);
}

INLINE void chacha_round(Row x[][4], int chains) {
  CHACHA_STEP(3, 0, 1, 16);
  CHACHA_STEP(1, 2, 3, 12);
  CHACHA_STEP(3, 0, 1, 8);
  CHACHA_STEP(1, 2, 3, 7);
}

/* Row 1 is ready last and needed first, so the other three turn around it. */
INLINE void chacha_double_round(Row x[][4], int chains) {
  chacha_round(x, chains);
  TURN_ROW(0, 3);
  TURN_ROW(3, 2);
  TURN_ROW(2, 1);
  chacha_round(x, chains);
  TURN_ROW(0, 1);
  TURN_ROW(3, 2);
  TURN_ROW(2, 3);
}

/* The i-th of the four Rows that the `block`-th blocks of a chain's hashes fill. */
#define PLACE(blocks, chain, block, i)                                                             \
  ((blocks)[(chain)*HASHES + (i)*HASHES / 4][block].words + (i)*HASHES % 4 * 4)

INLINE void load(Row *rows, const Block *const *from, const Block *const *other, int chain,
                 size_t block) {
  FOR_EACH(i, 4) {
    Row more;
    memcpy(&rows[i], PLACE(from, chain, block, i), sizeof(Row));
    if (other) {
      memcpy(&more, PLACE(other, chain, block, i), sizeof(Row));
      rows[i] = XOR(rows[i], more);
    }
  }
  gather(rows);
}

INLINE void block_mix(Block *const *to, const Block *const *from, const Block *const *other,
                      size_t r, int chains, bool is_chacha) {
  Row x[MOST_CHAINS][4], start[MOST_CHAINS][4];
  FOR_EACH(chain, chains)
    load(x[chain], from, other, chain, 2 * r - 1);
  for (size_t block = 0; block < 2 * r; block++) {
    FOR_EACH(chain, chains) {
      load(start[chain], from, other, chain, block);
      FOR_EACH(i, 4)
        start[chain][i] = x[chain][i] = XOR(x[chain][i], start[chain][i]);
    }
    FOR_EACH(round, 4) {
      if (is_chacha) {
        chacha_double_round(x, chains);
      } else {
        salsa_round(x, chains, 1, 3);
        salsa_round(x, chains, 3, 1);
      }
    }
    FOR_EACH(chain, chains) {
      FOR_EACH(i, 4)
        start[chain][i] = x[chain][i] = ADD(x[chain][i], start[chain][i]);
      scatter(start[chain]);
      FOR_EACH(i, 4)
        memcpy(PLACE(to, chain, block / 2 + block % 2 * r, i), &start[chain][i], sizeof(Row));
    }
  }
}

#define DEFINE_BLOCK_MIX(name, ways, is_chacha)                                                    \
  static TARGET void name(Block *const *to, const Block *const *from, const Block *const *other,   \
                          size_t r) {                                                              \
    if (other)                                                                                     \
      block_mix(to, from, other, r, (ways) / HASHES, is_chacha);                                   \
    else                                                                                           \
      block_mix(to, from, NULL, r, (ways) / HASHES, is_chacha);                                    \
  }

#define DEFINE_MIXER(name, ways)                                                                   \
  DEFINE_BLOCK_MIX(salsa_##ways, ways, false)                                                      \
  DEFINE_BLOCK_MIX(chacha_##ways, ways, true)                                                      \
  const Mixer lcl_##name##_##ways = {ways, salsa_##ways, chacha_##ways}

#endif
