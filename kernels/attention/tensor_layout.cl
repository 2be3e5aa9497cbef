/* How tensor.cl and the files of its instructions lay their data out. See tensor.cl. */

#define IS_HALF_FORMAT (FORMAT == FLOAT16 || FORMAT == BFLOAT16)
#define PER_WORD (IS_HALF_FORMAT ? 2 : 1)
#define PER_CHUNK (4 * PER_WORD)

/* An instruction's depth is a slice of two chunks. */
#define SLICES (DEPTH / PER_CHUNK / 2)

/* A tile has a step's keys or values, in chunks of 16 bytes. Its columns are cut into panels of 8
 * chunks, or else of 4. Those are swizzled as `wgmma` wants them, which spreads any 8 rows over all
 * banks. */
#define STEP (TEAMS * KEYS)
#define PANEL(columns) ((columns) / PER_CHUNK % 8 ? 4 : 8)
#define CHUNK_AT(columns, row, chunk)                                                              \
  (((chunk) / PANEL(columns) * STEP + (row)) * PANEL(columns) +                                    \
   ((chunk) ^ (row)*PANEL(columns) / 8) % PANEL(columns))

/* A work-item has two queries of each block of 16, and two neighbours of each 8 keys. Its scores
 * and its sums are numbered as the instructions give them. */
#define LANE ((uint)get_local_id(0) % 32)
#define SIDE_OF(i) ((i) / 2 % 2)
#define ON_SIDE(side, j) ((j) / 2 * 4 + 2 * (side) + (j) % 2)
#define SHARE_WORDS (KEYS / 2 / PER_WORD)
#define KEY_OF(i) ((i) / 4 * 8 + (i) % 2)

#define EACH(block, i, count)                                                                      \
  UNROLLED(block, BLOCKS)                                                                          \
    UNROLLED(i, count)
