/* A product on any GPU, whose factor from x is never stored. See tiling.cl.
 *
 * It fetches the next step's tiles into registers while it multiplies those in local memory, where
 * each has a row for each depth and a column for each channel or pixel. A work-item makes ITEM_C
 * channels of ITEM_P pixels, in runs of four that are spread evenly over the tile.
 *
 * ITEM_C, ITEM_P  4 or 8; they, the tile's sides and STEP are powers of two
 * COMPENSATES     0 if the sums that are carried are so few that they can simply be added
 * IN_PAIRS        1 to keep float16 as it is, with two depths in a row, which takes cl_khr_fp16.
 *                 That halves local memory and its traffic, and AMD multiplies two pairs at once.
 */

#if IN_PAIRS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ROW_DEPTHS 2
#define HELD half
#define HOLD(element) as_half((ushort)(element))
#define CELL uint
#else
#define ROW_DEPTHS 1
#define HELD REAL
#define HOLD(element) READ(element)
#define CELL REAL
#endif
#define RUN_TYPE JOIN(CELL, 4)

/* In runs. The spare one spreads a column over the banks. */
#define WEIGHT_PITCH (TILE_C / 4 + 1)
#define PIXEL_PITCH (TILE_P / 4 + 1)
#define ROWS (STEP / ROW_DEPTHS)
#define SIDE (ROWS * (WEIGHT_PITCH + PIXEL_PITCH))

/* Work-items along each side of the tile. */
#define ITEMS_C (TILE_C / ITEM_C)
#define ITEMS_P (TILE_P / ITEM_P)
#define SUM_PITCH (ITEMS_P + 1)

#if IN_PAIRS
/* AMD's cards have an instruction for this, but the MI200's drops subnormal halves. */
#if defined __AMDGCN__ && !defined __gfx90a__
#define HAS_DOT __has_builtin(__builtin_amdgcn_fdot2)
#endif

INLINE float plus_products(float sum, uint one_pair, uint other_pair) {
  const half2 a = as_half2(one_pair), b = as_half2(other_pair);
#if HAS_DOT
  return __builtin_amdgcn_fdot2(a, b, sum, false);
#else
  return (float)a.x * (float)b.x + ((float)a.y * (float)b.y + sum);
#endif
}
#else
#define plus_products(sum, a, b) ((sum) + (a) * (b))
#endif

/* Declares the cells that a work-item needs of a row. */
#define READ_CELLS(cells, count, runs, apart)                                                      \
  CELL cells[count];                                                                               \
  UNROLLED(i, (count) / 4) {                                                                       \
    const RUN_TYPE run = (runs)[i * (apart)];                                                      \
    cells[4 * i] = run.x, cells[4 * i + 1] = run.y, cells[4 * i + 2] = run.z,                      \
              cells[4 * i + 3] = run.w;                                                            \
  }

/* It goes to and fro, so each product shares a factor with the one before. NVIDIA's cards then read
 * that from a cache, and not from a bank of registers that another operand needs. */
INLINE void multiply(REAL sum[ITEM_C][ITEM_P], local const RUN_TYPE *weights,
                     local const RUN_TYPE *pixels) {
  UNROLLED(row, ROWS) {
    READ_CELLS(a, ITEM_C, weights + row * WEIGHT_PITCH, ITEMS_C)
    READ_CELLS(b, ITEM_P, pixels + row * PIXEL_PITCH, ITEMS_P)
    UNROLLED(i, ITEM_C) {
      UNROLLED(turn, ITEM_P) {
        const int j = i % 2 ? ITEM_P - 1 - turn : turn;
        sum[i][j] = plus_products(sum[i][j], a[i], b[j]);
      }
    }
  }
}

/* A work-item fetches fours, in one of these shapes. */
enum {
  FLAT,   /* four columns of one depth */
  DEEP,   /* four depths of one column, whose next four the next work-item has */
  ABREAST /* the same, but the next work-item has the next column */
};

#define PIXEL_SHAPE (PIXELS == IN_RUNS ? FLAT : PIXELS == DENSE || INPUT_RUN > 1 ? DEEP : ABREAST)
#define WEIGHT_SHAPE (WEIGHTS == ALONG ? FLAT : WEIGHTS == ACROSS ? ABREAST : DEEP)
#define FOURS_OF(columns) CEIL_DIV((columns)*STEP / 4, GROUP)

/* Where a four starts. If the work-items outnumber the fours, the last ones repeat others. */
typedef struct {
  int depth, column;
  bool is_spare;
} Place;

/* All counts are powers of two, so a later turn's place is the first one's and a constant. */
INLINE Place place_of(int shape, int columns, int turn) {
  const uint fours = columns * STEP / 4, id = get_local_id(0) % GROUP;
  const uint row = shape == FLAT ? columns / 4 : shape == DEEP ? STEP / 4 : columns;
  const int fast = (int)(id % fours % row) + (int)(turn * GROUP % row);
  const int slow = (int)(id % fours / row) + (int)(turn * GROUP / row);
  return shape == FLAT   ? (Place){slow, 4 * fast, id >= fours}
         : shape == DEEP ? (Place){4 * fast, slow, id >= fours}
                         : (Place){4 * slow, fast, id >= fours};
}

#if IN_PAIRS
#define HELD_AT(side, pitch, depth, column)                                                        \
  ((local HELD *)(side))[((depth) >> 1) * 8 * (pitch) + 2 * (column) + ((depth)&1)]
#else
#define HELD_AT(side, pitch, depth, column) ((local HELD *)(side))[(depth)*4 * (pitch) + (column)]
#endif

/* Moves the fours that were fetched to local memory. */
#define STASH(side, pitch, shape, columns, fetched)                                                \
  UNROLLED(i, FOURS_OF(columns)) {                                                                 \
    const Place at = place_of(shape, columns, i);                                                  \
    const HELD held[] = {HOLD(fetched[i].x), HOLD(fetched[i].y), HOLD(fetched[i].z),               \
                         HOLD(fetched[i].w)};                                                      \
    if (at.is_spare)                                                                               \
      continue;                                                                                    \
    if (shape == FLAT && !IN_PAIRS)                                                                \
      *(local JOIN(HELD, 4) *)&HELD_AT(side, pitch, at.depth, at.column) =                         \
          (JOIN(HELD, 4))(held[0], held[1], held[2], held[3]);                                     \
    else                                                                                           \
      UNROLLED(j, 4) {                                                                             \
        HELD_AT(side, pitch, at.depth + j * (shape != FLAT), at.column + j * (shape == FLAT)) =    \
            held[j];                                                                               \
      }                                                                                            \
  }

INLINE bool meets(const Job *job, const Source *source, local const Reach *shared) {
  const Reach reach = *shared;
  return is_inside(job, source, &reach);
}

#define REACH(step, k) reaches[HAS_TABLE ? RING(step) + (k) : 0]
#define HAS_PIXEL(step, k) (HAS_TABLE ? meets(&job, sources + i, &REACH(step, k)) : (k) < left)
#define PIXEL_AT(step, k)                                                                          \
  (x + (sources[i].corner +                                                                        \
        (HAS_TABLE ? REACH(step, k).x                                                              \
                   : (first + (step)*STEP + (k)) * (PIXELS == DENSE ? 1 : job.inputs.x))))
#define HAS_WEIGHT(step, k) ((k) < left)
#define WEIGHT_AT(step, k) (w + (filters[i] + W_OFFSET(step, k)))

/* Four elements of a TYPE from depth k on, or zeroes for those that it does not have. */
#define FOUR(TYPE, is_vector, HAS, AT, step, k)                                                    \
  (!(is_vector)                                                                                    \
       ? (JOIN(TYPE, 4))(ONE(TYPE, HAS, AT, step, k), ONE(TYPE, HAS, AT, step, k + 1),             \
                         ONE(TYPE, HAS, AT, step, k + 2), ONE(TYPE, HAS, AT, step, k + 3))         \
   : HAS(step, k) ? *(global const JOIN(TYPE, 4) *)AT(step, k)                                     \
                  : (JOIN(TYPE, 4))0)
#define ONE(TYPE, HAS, AT, step, k) (HAS(step, k) ? *AT(step, k) : (TYPE)0)

#define FETCH(step, depths)                                                                        \
  {                                                                                                \
    const INDEX left = depths;                                                                     \
    UNROLLED(i, FOURS_OF(TILE_P)) {                                                                \
      const int k = place_of(PIXEL_SHAPE, TILE_P, i).depth;                                        \
      next_pixels[i] = FOUR(INPUT, PIXEL_SHAPE != ABREAST, HAS_PIXEL, PIXEL_AT, step, k);          \
    }                                                                                              \
    UNROLLED(i, FOURS_OF(TILE_C)) {                                                                \
      const int k = place_of(WEIGHT_SHAPE, TILE_C, i).depth;                                       \
      next_weights[i] =                                                                            \
          FOUR(WEIGHT, WEIGHTS != SINGLY && WEIGHTS != ACROSS, HAS_WEIGHT, WEIGHT_AT, step, k);    \
    }                                                                                              \
  }

#define EACH_SUM(i, j)                                                                             \
  UNROLLED(i, ITEM_C)                                                                              \
    UNROLLED(j, ITEM_P)

PRODUCT_KERNEL(tiles) {
  local RUN_TYPE shared[2 * SIDE > TILE_C * SUM_PITCH ? 2 * SIDE : TILE_C * SUM_PITCH];
  DECLARE_TABLES
  FIND_TILE

  /* What this work-item fetches. Past the last channel or pixel, it takes that one again. */
  Source sources[FOURS_OF(TILE_P)];
  INDEX filters[FOURS_OF(TILE_C)];
  JOIN(INPUT, 4) next_pixels[FOURS_OF(TILE_P)];
  JOIN(WEIGHT, 4) next_weights[FOURS_OF(TILE_C)];
  UNROLLED(i, FOURS_OF(TILE_P)) {
    const INDEX pixel = first_pixel + place_of(PIXEL_SHAPE, TILE_P, i).column;
    find_source(&job, min(pixel, pixels - (PIXEL_SHAPE == FLAT ? 4 : 1)), sources + i);
  }
  UNROLLED(i, FOURS_OF(TILE_C)) {
    const int channel = place_of(WEIGHT_SHAPE, TILE_C, i).column;
    filters[i] = min(channel, channels - (WEIGHT_SHAPE == FLAT ? 4 : 1)) * job.channels.w;
  }

  /* What it makes. Each four work-items make a square, since NVIDIA's local memory is twice as
   * quick where two of them read one run. */
  const int own_pixels = (uint)id / 4 % (ITEMS_P / 2) * 2 + (id & 1);
  const int own_channels = (uint)id / (2 * ITEMS_P) * 2 + (id >> 1 & 1);
  REAL sum[ITEM_C][ITEM_P], carried[ITEM_C][ITEM_P] __attribute__((aligned(16)));
  EACH_SUM(i, j) {
    sum[i][j] = 0;
    if (CARRY_EVERY)
      carried[i][j] = 0;
  }

  DESCRIBE(0)
  barrier(CLK_LOCAL_MEM_FENCE);
  FETCH(0, end - first)
  int uncarried = 0;
#pragma unroll 1
  for (INDEX step = 0; step < steps; step++) {
    local RUN_TYPE *weights = shared + (step & 1) * SIDE, *tile = weights + ROWS * WEIGHT_PITCH;
    STASH(weights, WEIGHT_PITCH, WEIGHT_SHAPE, TILE_C, next_weights)
    STASH(tile, PIXEL_PITCH, PIXEL_SHAPE, TILE_P, next_pixels)
    DESCRIBE(step + 1)
    barrier(CLK_LOCAL_MEM_FENCE);
    /* Whole steps need no tests. The branch also keeps NVIDIA's compiler from putting the loads off
     * until after the products that they should overlap. */
    const INDEX ahead = end - first - (step + 1) * STEP;
    if (ahead >= STEP)
      FETCH(step + 1, STEP)
    else
      FETCH(step + 1, ahead)
    multiply(sum, weights + own_channels, tile + own_pixels);
    if (IS_TIME_TO_CARRY(uncarried)) {
      /* This adds 0. But the compiler cannot tell, so it leaves totals that are many and seldom
       * needed in memory, and their registers to another work-group. */
      const bool are_cold = ITEM_C * ITEM_P > 32 && CARRY_EVERY >= 8;
      REAL(*totals)[ITEM_P] = carried + (are_cold && step >= job.part_depth);
      EACH_SUM(i, j) {
#if COMPENSATES
        CARRY(REAL, totals[i][j], sum[i][j])
#else
        totals[i][j] += sum[i][j], sum[i][j] = 0;
#endif
      }
    }
  }

  EACH_SUM(i, j) {
    if (CARRY_EVERY)
      sum[i][j] += carried[i][j];
    else /* which frees a sum from the register that its store would need, and so from its bank */
      sum[i][j] += 0;
  }
#pragma unroll 1
  for (int run = 0; run < ITEM_P / 4; run++) {
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_SUM(i, j) {
      const int channel = 4 * (own_channels + i / 4 * ITEMS_C) + i % 4;
      if (j == 0)
        ((local REAL4 *)shared)[channel * SUM_PITCH + own_pixels] =
            (REAL4)(sum[i][0], sum[i][1], sum[i][2], sum[i][3]);
      else if (j >= 4) /* sums that were indexed by the run would have to be in memory */
        sum[i][j - 4] = sum[i][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    STORE_SUMS((local const REAL *)shared, 4 * SUM_PITCH, first_pixel + run * 4 * ITEMS_P,
               4 * ITEMS_P)
  }
}
