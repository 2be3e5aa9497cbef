/* A product on any GPU, whose factor from x is never stored. See tiling.cl.
 *
 * It fetches the next step's tiles into registers while it multiplies those in local memory.
 * 32 work-items make 8 * ITEM_C channels of 32 pixels: each has every eighth channel, and a run of
 * four pixels in each half of the tile.
 *
 * ITEM_C; STEP is 16, and PIXELS is neither IN_RUNS nor DENSE */

#define WEIGHT_LOADS CEIL_DIV(TILE_C *STEP / 4, GROUP)
#define PIXEL_LOADS (STEP * TILE_P / GROUP)

/* In vectors of four. A row of weights has a spare one, which spreads the rows over the banks. */
#define WEIGHT_PITCH 5
#define SIDE (TILE_C * WEIGHT_PITCH + STEP * TILE_P / 4)
#define SUM_PITCH (TILE_P / 8 + 4)

INLINE void multiply(REAL4 sum[ITEM_C][2], local const REAL4 *weights, local const REAL4 *pixels) {
  UNROLLED(k, STEP / 4) {
    REAL4 a[ITEM_C];
    UNROLLED(i, ITEM_C) {
      a[i] = weights[i * 8 * WEIGHT_PITCH + k];
    }
#define DEPTH_OF(part, j)                                                                          \
  UNROLLED(run, 2) {                                                                               \
    const REAL4 b = pixels[(4 * k + j) * (TILE_P / 4) + run * (TILE_P / 8)];                       \
    UNROLLED(i, ITEM_C) {                                                                          \
      sum[i][run] += a[i].part * b;                                                                \
    }                                                                                              \
  }
    DEPTH_OF(x, 0) DEPTH_OF(y, 1) DEPTH_OF(z, 2) DEPTH_OF(w, 3)
  }
}

/* Past the last channel or pixel, a work-item fetches that one again. */
#define FETCH(step)                                                                                \
  {                                                                                                \
    const INDEX left = end - first - (step)*STEP;                                                  \
    UNROLLED(i, PIXEL_LOADS) {                                                                     \
      const Reach reach = reaches[HAS_TABLE ? RING(step) + own_depth + i : 0];                     \
      const bool inside = HAS_TABLE ? is_inside(&job, &source, &reach) : own_depth + i < left;     \
      const INDEX offset =                                                                         \
          HAS_TABLE ? reach.x : (first + (step)*STEP + own_depth + i) * job.inputs.x;              \
      next_pixels[i] = inside ? x[source.corner + offset] : 0;                                     \
    }                                                                                              \
    UNROLLED(i, WEIGHT_LOADS) {                                                                    \
      global const WEIGHT *row = w + min(own_row + i * GROUP / 4, channels - 1) * job.channels.w;  \
      if (WEIGHTS == DENSE || WEIGHTS == IN_RUNS)                                                  \
        next_weights[i] = own_run < left                                                           \
                              ? *(global const JOIN(WEIGHT, 4) *)(row + W_OFFSET(step, own_run))   \
                              : (JOIN(WEIGHT, 4))0;                                                \
      else                                                                                         \
        next_weights[i] = (JOIN(WEIGHT, 4))(ONE_WEIGHT(step, 0), ONE_WEIGHT(step, 1),              \
                                            ONE_WEIGHT(step, 2), ONE_WEIGHT(step, 3));             \
    }                                                                                              \
  }
#define ONE_WEIGHT(step, j) (own_run + j < left ? row[W_OFFSET(step, own_run + j)] : (WEIGHT)0)

PRODUCT_KERNEL(tiles) {
  local REAL4 shared[2 * SIDE > TILE_C * SUM_PITCH ? 2 * SIDE : TILE_C * SUM_PITCH];
  DECLARE_TABLES
  FIND_TILE

  /* What this work-item fetches... */
  const int own_depth = id / TILE_P * PIXEL_LOADS;
  const int own_row = WEIGHTS == ACROSS ? id % (GROUP / 4) : id / 4;
  const int own_run = 4 * (WEIGHTS == ACROSS ? id / (GROUP / 4) : id % 4);
  Source source;
  find_source(&job, min(first_pixel + id % TILE_P, pixels - 1), &source);
  INPUT next_pixels[PIXEL_LOADS];
  JOIN(WEIGHT, 4) next_weights[WEIGHT_LOADS];

  /* ...and what it makes. */
  const int own_channel = id / TILE_P * 8 * ITEM_C + id % 32 / 4;
  const int own_pixels = id % TILE_P / 32 * 4 + id % 4;
  REAL4 sum[ITEM_C][2];
  volatile REAL4 carried[ITEM_C][2]; /* in memory, since the registers are full */
  UNROLLED(i, 2 * ITEM_C) {
    sum[i / 2][i % 2] = 0;
    if (CARRY_EVERY)
      carried[i / 2][i % 2] = 0;
  }

  DESCRIBE(0)
  barrier(CLK_LOCAL_MEM_FENCE);
  FETCH(0)
  int uncarried = 0;
  for (INDEX step = 0; step < steps; step++) {
    local REAL4 *weights = shared + step % 2 * SIDE, *tile = weights + TILE_C * WEIGHT_PITCH;
    UNROLLED(i, WEIGHT_LOADS) {
      const JOIN(WEIGHT, 4) four = next_weights[i];
      if (TILE_C * 4 % GROUP == 0 || own_row + i * GROUP / 4 < TILE_C)
        weights[(own_row + i * GROUP / 4) * WEIGHT_PITCH + own_run / 4] =
            (REAL4)(READ(four.x), READ(four.y), READ(four.z), READ(four.w));
    }
    UNROLLED(i, PIXEL_LOADS) {
      ((local REAL *)tile)[(own_depth + i) * TILE_P + id % TILE_P] = READ(next_pixels[i]);
    }
    DESCRIBE(step + 1)
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH(step + 1)
    multiply(sum, weights + own_channel * WEIGHT_PITCH, tile + own_pixels);
    if (IS_TIME_TO_CARRY(uncarried)) {
      UNROLLED(i, 2 * ITEM_C) {
        CARRY(REAL4, carried[i / 2][i % 2], sum[i / 2][i % 2])
      }
    }
  }

  UNROLLED(i, CARRY_EVERY ? 2 * ITEM_C : 0) {
    sum[i / 2][i % 2] += carried[i / 2][i % 2];
  }
#pragma unroll 1
  for (int run = 0; run < 2; run++) {
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(i, ITEM_C) {
      shared[(own_channel + 8 * i) * SUM_PITCH + own_pixels] = run ? sum[i][1] : sum[i][0];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    STORE_SUMS((local const REAL *)shared, 4 * SUM_PITCH, first_pixel + run * TILE_P / 2,
               TILE_P / 2)
  }
}
