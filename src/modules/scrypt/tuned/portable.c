/* The mixer for any processor: a row is four words. */
#include <stdint.h>

/* A compiler that packs the words into vectors here spends its time on unpacking them. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-slp-vectorize")
#endif

#define TARGET
#define HASHES 1
typedef struct {
  uint32_t w[4];
} Row;

static inline Row add(Row a, Row b) {
  return (Row){{a.w[0] + b.w[0], a.w[1] + b.w[1], a.w[2] + b.w[2], a.w[3] + b.w[3]}};
}

static inline Row differ(Row a, Row b) {
  return (Row){{a.w[0] ^ b.w[0], a.w[1] ^ b.w[1], a.w[2] ^ b.w[2], a.w[3] ^ b.w[3]}};
}

static inline uint32_t left(uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

static inline Row rotate(Row a, int bits) {
  return (Row){{left(a.w[0], bits), left(a.w[1], bits), left(a.w[2], bits), left(a.w[3], bits)}};
}

static inline Row turn(Row a, int by) {
  return (Row){{a.w[by], a.w[(by + 1) % 4], a.w[(by + 2) % 4], a.w[(by + 3) % 4]}};
}

#define ADD add
#define XOR differ
#define ROTATE rotate
#define TURN turn
#define gather(rows)
#define scatter(rows)

#include "block_mix.h"

DEFINE_MIXER(portable, 1);
