/* What the ROMix kernels share: their arguments, their tables and the 8-round core.
 *
 * ROMix takes 2n steps: n that fill a table, and n that read it at places that the data picks.
 * A launch runs steps [from, to) for `count` hashes and keeps X in `state` between launches: 32r
 * words a hash in their natural order, from hash `first` on.
 *
 * A work-group takes a tile of `tile` hashes. Each of the eight table buffers holds
 * `tiles_per_table` tiles. Only every `gap`-th entry is stored; the others are recomputed.
 *
 * CHACHA  1 for the ChaCha core of Spacemesh's labels, 0 for RFC 7914's Salsa20
 * R       r, in the kernels that keep X in private memory
 * GAPPED  0 if `gap` is always 1
 * GROUP   work-items a group
 * WORD    uint, or the vector of it that the kernel computes with */

#ifndef WORD
#define WORD uint
#endif

#define ROMIX_PARAMETERS                                                                           \
  global uint *state, ulong first, uint count, uint tile, uint tiles_per_table, ulong n, uint r,   \
      uint table_gap, ulong from, ulong to, global uint *table0, global uint *table1,              \
      global uint *table2, global uint *table3, global uint *table4, global uint *table5,          \
      global uint *table6, global uint *table7

#define GAP (GAPPED ? table_gap : 1u)
#define STORED_ENTRIES ((n + GAP - 1) / GAP)

/* How many hashes this group's tile has. The last may be short. */
#define TILE_HASHES min(tile, count - (uint)get_group_id(0) * tile)

/* X of the tile's `hash`-th hash. */
#define STATE_OF(hash) (state + (first + get_group_id(0) * tile + (hash)) * 32 * r)

#define PICK_TABLE(i)                                                                              \
  ((i) < 4 ? ((i) < 2 ? ((i) == 0 ? table0 : table1) : ((i) == 2 ? table2 : table3))               \
           : ((i) < 6 ? ((i) == 4 ? table4 : table5) : ((i) == 6 ? table6 : table7)))

/* This group's part of the tables, where each hash has `entries` entries. */
#define TILE_TABLE(entries)                                                                        \
  (PICK_TABLE((uint)get_group_id(0) / tiles_per_table) +                                           \
   (ulong)((uint)get_group_id(0) % tiles_per_table) * tile * (entries)*32 * r)

#define INLINE static inline __attribute__((always_inline))
#define ROTATE(x, bits) rotate(x, (WORD)(bits))

/* Between the i-th four words of an array and a uint4. */
#define FROM_WORDS(words, i)                                                                       \
  (uint4)(words[4 * (i)], words[4 * (i) + 1], words[4 * (i) + 2], words[4 * (i) + 3])
#define TO_WORDS(words, i, value)                                                                  \
  {                                                                                                \
    const uint4 four = value;                                                                      \
    words[4 * (i)] = four.x, words[4 * (i) + 1] = four.y;                                          \
    words[4 * (i) + 2] = four.z, words[4 * (i) + 3] = four.w;                                      \
  }

#define INVERSE_OF_GAP (0xFFFFFFFFu / GAP)

/* The stored entry at or before the j-th, and how many mixes lie between. A GPU's own division
 * takes a quarter as long as a mix for r = 1. */
INLINE uint2 place_of(uint j, uint gap, uint inverse) {
  const uint stored = mul_hi(j, inverse), rest = j - stored * gap;
  return (uint2)(stored + (rest >= gap), min(rest, rest - gap));
}

#if CHACHA
#define QUARTER_ROUND(a, b, c, d)                                                                  \
  (a += b, d = ROTATE(d ^ a, 16), c += d, b = ROTATE(b ^ c, 12), a += b, d = ROTATE(d ^ a, 8),     \
   c += d, b = ROTATE(b ^ c, 7))
#else
#define QUARTER_ROUND(a, b, c, d)                                                                  \
  (b ^= ROTATE(a + d, 7), c ^= ROTATE(b + a, 9), d ^= ROTATE(c + b, 13), a ^= ROTATE(d + c, 18))
#endif

/* The word of a block that is operand `row` of quarter-round `column` in the even rounds... */
#define EVEN_WORD(column, row) (CHACHA ? 4 * (row) + (column) : (5 * (column) + 4 * (row)) % 16)
/* ...and in the odd ones. */
#define ODD_WORD(column, row) ((CHACHA ? 4 * (row) : 4 * (column)) + ((column) + (row)) % 4)

#define ROUND(x, WORD_AT)                                                                          \
  _Pragma("unroll") for (int q = 0; q < 4; q++)                                                    \
      QUARTER_ROUND(x[WORD_AT(q, 0)], x[WORD_AT(q, 1)], x[WORD_AT(q, 2)], x[WORD_AT(q, 3)])

/* block = Core(block xor other), on 16 words. */
INLINE void mix_block(WORD *block, const WORD *other) {
  WORD x[16];
#pragma unroll
  for (int i = 0; i < 16; i++)
    x[i] = block[i] ^= other[i];
#pragma unroll
  for (int round = 0; round < 8; round += 2) {
    ROUND(x, EVEN_WORD);
    ROUND(x, ODD_WORD);
  }
#pragma unroll
  for (int i = 0; i < 16; i++)
    block[i] += x[i];
}

/* The core with one quarter-round to each of four lanes, be they work-items or a vector's
 * elements. TRADE(x, i, y, j, z, k) must give x, y and z the values that they have i, j and k
 * lanes further on. */
#if CHACHA
#define DOUBLE_ROUND_IN_LANES(a, b, c, d, TRADE)                                                   \
  QUARTER_ROUND(a, b, c, d);                                                                       \
  TRADE(b, 1, c, 2, d, 3);                                                                         \
  QUARTER_ROUND(a, b, c, d);                                                                       \
  TRADE(b, 3, c, 2, d, 1)
#else
#define DOUBLE_ROUND_IN_LANES(a, b, c, d, TRADE)                                                   \
  QUARTER_ROUND(a, b, c, d);                                                                       \
  TRADE(b, 3, c, 2, d, 1);                                                                         \
  QUARTER_ROUND(a, d, c, b);                                                                       \
  TRADE(d, 3, c, 2, b, 1)
#endif

/* Where BlockMix puts its i-th block: the even ones first, then the odd ones. */
#define MIXED_PLACE(i, r) ((i) / 2 + (i) % 2 * (r))
