/* ROMix on a CPU: one work-item a tile, and one hash in each lane of its vectors. See
 * romix_common.cl. The gap is always 1.
 *
 * A tile's table is [entry][hash][32r] of uint, so that a fetch reads whole cache lines. Words
 * are transposed on their way in and out, WIDTH by WIDTH.
 *
 * WIDTH  the lanes of WORD: 4, 8 or 16 */

#define WORDS (32 * R)
#define EACH_LANE(i) _Pragma("unroll") for (int i = 0; i < WIDTH; i++)

INLINE void transpose(WORD *square) {
#pragma unroll
  for (int pass = 1; pass < WIDTH; pass *= 2) {
    WORD dealt[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH / 2; i++) {
      dealt[i] = (WORD)(square[2 * i].even, square[2 * i + 1].even);
      dealt[WIDTH / 2 + i] = (WORD)(square[2 * i].odd, square[2 * i + 1].odd);
    }
    EACH_LANE(i) {
      square[i] = dealt[i];
    }
  }
}

/* x ^= the rows, of which lane i takes the i-th. */
INLINE void gather(WORD *x, global WORD *const *rows) {
  for (int column = 0; column < WORDS / WIDTH; column++) {
    WORD square[WIDTH];
    EACH_LANE(i) {
      square[i] = rows[i][column];
    }
    transpose(square);
    EACH_LANE(i) {
      x[column * WIDTH + i] ^= square[i];
    }
  }
}

INLINE void scatter(const WORD *x, global WORD *const *rows) {
  for (int column = 0; column < WORDS / WIDTH; column++) {
    WORD square[WIDTH];
    EACH_LANE(i) {
      square[i] = x[column * WIDTH + i];
    }
    transpose(square);
    EACH_LANE(i) {
      rows[i][column] = square[i];
    }
  }
}

INLINE void block_mix(WORD *mixed, const WORD *x) {
  WORD last[16];
#pragma unroll
  for (int i = 0; i < 16; i++)
    last[i] = x[WORDS - 16 + i];
#pragma unroll 1
  for (int block = 0; block < 2 * R; block++) {
    mix_block(last, x + 16 * block);
#pragma unroll
    for (int i = 0; i < 16; i++)
      mixed[16 * MIXED_PLACE(block, R) + i] = last[i];
  }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void romix_wide(ROMIX_PARAMETERS) {
  global WORD *table = (global WORD *)TILE_TABLE(n);
  global WORD *own[WIDTH], *rows[WIDTH];
  /* Spare lanes repeat the last hash, and so store what it stores where it does. */
  uint hash[WIDTH];
  EACH_LANE(i) {
    hash[i] = min((uint)i, TILE_HASHES - 1);
    own[i] = (global WORD *)STATE_OF(hash[i]);
  }

  WORD both[2][WORDS];
  WORD *x = both[0], *spare = both[1];
  for (int i = 0; i < WORDS; i++)
    x[i] = 0;
  gather(x, own);

  for (ulong step = from; step < to; step++) {
    union {
      WORD all;
      uint lane[WIDTH];
    } entry = {step < n ? (WORD)((uint)step) : x[WORDS - 16] & (uint)(n - 1)};
    EACH_LANE(i) {
      rows[i] = table + ((ulong)entry.lane[i] * tile + hash[i]) * (WORDS / WIDTH);
    }
    if (step < n)
      scatter(x, rows);
    else
      gather(x, rows);
    block_mix(spare, x);
    WORD *mixed = spare;
    spare = x;
    x = mixed;
  }
  scatter(x, own);
}
