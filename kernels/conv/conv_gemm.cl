/* Convolution on a GPU as a matrix product whose second factor is never stored. See
 * conv_common.cl.
 *
 * A work-group makes TILE_M output channels of TILE_N pixels, which run on across rows and images.
 * It walks the depth (input channel, tap row, tap column) 16 at a step, and fetches the next step's
 * tiles into registers while it multiplies those in local memory.
 *
 * 32 work-items make 8 * ITEM_M channels of 32 pixels: each has every eighth channel, and two runs
 * of four pixels. That is how NVIDIA's matrix instruction deals out its results, once the pixels
 * are renumbered, so both ways of multiplying share all else.
 *
 * TILE_M, TILE_N, ITEM_M
 * TENSOR     1 to multiply on NVIDIA's tensor cores; ITEM_M is then even
 * POINTWISE  1 for a 1 x 1 filter with no padding
 * MASKED     1 if the filter's height and width add up to at most 31
 * ALIGNED    1 if the depth and the offset of w are multiples of 4 */

#define STEP 16
#define GROUP (TILE_M / (8 * ITEM_M) * TILE_N)
#define WEIGHT_LOADS CEIL_DIV(TILE_M *STEP / 4, GROUP)
#define PIXEL_LOADS (STEP * TILE_N / GROUP)

/* The padding and the order of the rows spread the four depths that neighbours read at once over
 * all banks. */
#define PITCH (TILE_N / 4 + 1)
#define PIXEL_ROW(k) ((k) % 4 * 4 + (k) / 4)

/* Where one depth lies from a window's corner. Masks test both coordinates in one instruction: a
 * tap has the bits of its row and its column, a window those of the ones outside the image, and
 * the top bit marks depths past the end. */
typedef struct __attribute__((aligned(2 * sizeof(INDEX)))) {
  INDEX offset;
#if MASKED
  uint mask;
#else
  INDEX down, right;
#endif
} Reach;

#define PAST_THE_END 0x80000000u

#if TENSOR
/* Keeps the compiler from working a pointer out anew, in five instructions, at each use. */
#define SETTLE(pointer) asm("" : "+l"(pointer))

/* A TF32 number has a float's leading 11 bits, and the tensor cores ignore the others. A compiler
 * that knew this mask would drop it, and then move the registers for every product. */
#define TF32_BITS (0xffffe000u | options >> 31)

INLINE void split(float4 whole, float *high, float *low, uint options) {
  const float4 leading = as_float4(as_uint4(whole) & TF32_BITS), rest = whole - leading;
  high[0] = leading.x, high[1] = leading.y, high[2] = leading.z, high[3] = leading.w;
  low[0] = rest.x, low[1] = rest.y, low[2] = rest.z, low[3] = rest.w;
}

/* d += a * b for 16 channels, 8 depths and 8 pixels. Each argument has two adjacent depths. */
INLINE void mma(float *d, const float *upper, const float *lower, float b0, float b1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(as_uint(upper[0])), "r"(as_uint(lower[0])), "r"(as_uint(upper[1])),
        "r"(as_uint(lower[1])), "r"(as_uint(b0)), "r"(as_uint(b1)));
}

/* Three TF32 products stand for one of floats. Tensor cores round towards zero, which would add
 * up over a long depth, so each step starts from zero and is added outside them. */
INLINE void multiply(float4 sum[ITEM_M][2], local const float4 *weights, local const float4 *pixels,
                     uint options) {
  const int eighth = get_local_id(0) % 32 / 4, quarter = get_local_id(0) % 4;
  float b_high[4][4], b_low[4][4];
  UNROLLED(k, 4) {
    split(pixels[(4 * k + quarter) * PITCH + eighth % 2 * 4 + eighth / 2], b_high[k], b_low[k],
          options);
  }
  UNROLLED(pair, ITEM_M / 2) {
    float high[2][4], low[2][4], d[4][4] = {{0}};
    UNROLLED(i, 2) {
      split(weights[(2 * pair + i) * 8 * 4 + quarter], high[i], low[i], options);
    }
#define PRODUCT(a, b)                                                                              \
  UNROLLED(k, 2)                                                                                   \
    UNROLLED(n, 4)                                                                                 \
  mma(d[n], a[0] + 2 * k, a[1] + 2 * k, b[2 * k][n], b[2 * k + 1][n])
    PRODUCT(low, b_high);
    PRODUCT(high, b_low);
    PRODUCT(high, b_high);
    UNROLLED(i, 4) {
      sum[2 * pair + i / 2][i % 2] += (float4)(d[0][i], d[1][i], d[2][i], d[3][i]);
    }
  }
}
#else
#define SETTLE(pointer)

INLINE void multiply(REAL4 sum[ITEM_M][2], local const REAL4 *weights, local const REAL4 *pixels,
                     uint options) {
  pixels += get_local_id(0) % 4;
  UNROLLED(k, STEP / 4) {
    REAL4 a[ITEM_M];
    UNROLLED(i, ITEM_M) {
      a[i] = weights[i * 8 * 4 + k];
    }
#define DEPTH_OF(part, j)                                                                          \
  UNROLLED(run, 2) {                                                                               \
    const REAL4 b = pixels[PIXEL_ROW(4 * k + j) * PITCH + 4 * run];                                \
    UNROLLED(i, ITEM_M) {                                                                          \
      sum[i][run] += a[i].part * b;                                                                \
    }                                                                                              \
  }
    DEPTH_OF(x, 0) DEPTH_OF(y, 1) DEPTH_OF(z, 2) DEPTH_OF(w, 3)
  }
}
#endif

/* Four weights from depth k on, and zeroes past the end. */
INLINE REAL4 fetch_weights(global const REAL *row, INDEX k, INDEX depth) {
#if ALIGNED
  return k < depth ? *(global const REAL4 *)(row + k) : (REAL4)0;
#else
  return (REAL4)(k < depth ? row[k] : 0, k + 1 < depth ? row[k + 1] : 0,
                 k + 2 < depth ? row[k + 2] : 0, k + 3 < depth ? row[k + 3] : 0);
#endif
}

typedef struct {
  INDEX channel, row, column;
} Depth;

INLINE Depth depth_at(UINDEX k, long16 shape) {
  Depth depth;
  depth.column = take(&k, FILTER_WIDTH);
  depth.row = take(&k, FILTER_HEIGHT);
  depth.channel = k;
  return depth;
}

/* Describes a depth, and moves it on by a step without a division. */
INLINE Reach next_reach(Depth *at, Depth step, long16 shape, long8 strides) {
  const bool past = at->channel >= IN_CHANNELS;
  const INDEX down = at->row * DILATION_Y, right = at->column * DILATION_X;
  const INDEX offset = past ? 0 : at->channel * X_CHANNEL + down * X_ROW + right * X_COLUMN;
#if MASKED
  const Reach reach = {offset,
                       past ? PAST_THE_END : 1u << at->row | 1u << (FILTER_HEIGHT + at->column)};
#else
  const Reach reach = {offset, past ? HEIGHT + PAD_TOP : down, right};
#endif
  at->column += step.column, at->row += step.row, at->channel += step.channel;
  if (at->column >= FILTER_WIDTH)
    at->column -= FILTER_WIDTH, at->row++;
  if (at->row >= FILTER_HEIGHT)
    at->row -= FILTER_HEIGHT, at->channel++;
  return reach;
}

/* Stores one run of four pixels of each of a work-item's channels. */
INLINE void store_run(global REAL *y, REAL4 sum[ITEM_M][2], int run, INDEX pixel, INDEX group,
                      INDEX channel, long16 shape, long8 strides) {
  const INDEX plane = OUT_HEIGHT * OUT_WIDTH;
  UINDEX image = pixel;
  INDEX place = take(&image, plane);
#define CHANNEL_AT(i)                                                                              \
  (y + Y_PLANE(image * GROUPS + group, channel + 8 * (i)) +                                        \
   (STRIDED ? place / OUT_WIDTH * Y_ROW + place % OUT_WIDTH * Y_COLUMN : place))
  if (!STRIDED && plane % 4 == 0) {
    UNROLLED(i, ITEM_M) {
      if (image < IMAGES && channel + 8 * i < OUT_CHANNELS)
        *(global REAL4 *)CHANNEL_AT(i) = sum[i][run];
    }
    return;
  }
  UNROLLED(j, 4) {
    UNROLLED(i, ITEM_M) {
      const REAL4 four = sum[i][run];
      if (image < IMAGES && channel + 8 * i < OUT_CHANNELS)
        *CHANNEL_AT(i) = j == 0 ? four.x : j == 1 ? four.y : j == 2 ? four.z : four.w;
    }
    if (++place == plane)
      place = 0, image++;
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void conv_gemm(CONV_PARAMETERS) {
  MOVE_TO_FIRSTS
  local REAL4 weights[2][TILE_M * STEP / 4], pixels[2][STEP * PITCH];
  local Reach reaches[2][STEP] __attribute__((aligned(16)));
  const int id = get_local_id(0);
  const INDEX depth = IN_CHANNELS * FILTER_HEIGHT * FILTER_WIDTH;
  const INDEX all_pixels = IMAGES * OUT_HEIGHT * OUT_WIDTH;
  UINDEX rest = get_group_id(0);
  const INDEX first_channel = take(&rest, CEIL_DIV(OUT_CHANNELS, TILE_M)) * TILE_M;
  const INDEX first_pixel = take(&rest, CEIL_DIV(all_pixels, TILE_N)) * TILE_N;
  const INDEX group = rest;

  /* What this work-item fetches. Past the last channel or pixel it repeats that one. */
  global const REAL *rows[WEIGHT_LOADS];
  UNROLLED(i, WEIGHT_LOADS) {
    rows[i] =
        w + (group * OUT_CHANNELS + min(first_channel + (id + i * GROUP) / 4, OUT_CHANNELS - 1)) *
                depth;
    SETTLE(rows[i]);
  }
  const int first_k = id / TILE_N * PIXEL_LOADS;
  rest = min(first_pixel + id % TILE_N, all_pixels - 1);
  const INDEX left = take(&rest, OUT_WIDTH) * STRIDE_X - PAD_LEFT;
  const INDEX top = take(&rest, OUT_HEIGHT) * STRIDE_Y - PAD_TOP;
  global const REAL *corner =
      x + (X_PLANE((INDEX)rest * GROUPS + group, 0) + top * X_ROW + left * X_COLUMN);
  SETTLE(corner);
#if MASKED
  uint excluded = PAST_THE_END;
  for (int i = 0; !POINTWISE && i < FILTER_HEIGHT; i++)
    excluded |= (uint)!WITHIN(top + i * DILATION_Y, HEIGHT) << i;
  for (int i = 0; !POINTWISE && i < FILTER_WIDTH; i++)
    excluded |= (uint)!WITHIN(left + i * DILATION_X, WIDTH) << (FILTER_HEIGHT + i);
#define IS_INSIDE(reach) ((reach.mask & excluded) == 0)
#else
#define IS_INSIDE(reach) (WITHIN(top + reach.down, HEIGHT) && WITHIN(left + reach.right, WIDTH))
#endif

  /* What it makes. */
  const int own_channel = id / TILE_N * 8 * ITEM_M + id % 32 / 4,
            own_pixels = id % TILE_N / 32 * 32;
  REAL4 sum[ITEM_M][2];
  UNROLLED(i, ITEM_M) {
    sum[i][0] = sum[i][1] =
        BIAS_OF(group * OUT_CHANNELS + min(first_channel + own_channel + 8 * i, OUT_CHANNELS - 1));
  }

  Depth described = depth_at(id % STEP, shape);
  const Depth step = depth_at(STEP, shape);
  REAL4 next_weights[WEIGHT_LOADS];
  REAL next_pixels[PIXEL_LOADS];
#define DESCRIBE(side)                                                                             \
  if (!POINTWISE && id < STEP)                                                                     \
  reaches[side][id] = next_reach(&described, step, shape, strides)
#define FETCH(k, side)                                                                             \
  UNROLLED(i, PIXEL_LOADS) {                                                                       \
    if (POINTWISE) {                                                                               \
      next_pixels[i] = k + first_k + i < depth ? corner[(k + first_k + i) * X_CHANNEL] : 0;        \
    } else {                                                                                       \
      const Reach reach = reaches[side][first_k + i];                                              \
      next_pixels[i] = IS_INSIDE(reach) ? corner[reach.offset] : 0;                                \
    }                                                                                              \
  }                                                                                                \
  UNROLLED(i, WEIGHT_LOADS) {                                                                      \
    next_weights[i] = fetch_weights(rows[i], k + id % 4 * 4, depth);                               \
  }

  volatile REAL4 carried[ITEM_M][2]; /* in memory, since the registers are full */
  UNROLLED(i, CARRY_EVERY ? 2 * ITEM_M : 0) {
    carried[i / 2][i % 2] = 0;
  }

  DESCRIBE(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  FETCH(0, 0);
  DESCRIBE(1);
  int side = 0, uncarried = 0;
  for (INDEX k = 0; k < depth; k += STEP, side ^= 1) {
    local REAL4 *own_weights = weights[side] + id;
    UNROLLED(i, WEIGHT_LOADS) {
      if (TILE_M * STEP / 4 % GROUP == 0 || id + i * GROUP < TILE_M * STEP / 4)
        own_weights[i * GROUP] = next_weights[i];
    }
    local REAL *column = (local REAL *)(pixels[side] + PIXEL_ROW(first_k) * PITCH) + id % TILE_N;
    UNROLLED(i, PIXEL_LOADS) {
      column[PIXEL_ROW(i) * PITCH * 4] = next_pixels[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FETCH(k + STEP, side ^ 1);
    DESCRIBE(side);
    multiply(sum, weights[side] + own_channel * 4, pixels[side] + own_pixels / 4, options);
    if (IS_TIME_TO_CARRY(uncarried)) {
      UNROLLED(i, 2 * ITEM_M) {
        CARRY(REAL4, carried[i / 2][i % 2], sum[i / 2][i % 2])
      }
    }
  }

  UNROLLED(run, 2) {
    UNROLLED(i, ITEM_M) {
      if (CARRY_EVERY)
        sum[i][run] += carried[i][run];
      sum[i][run] = RECTIFIED(sum[i][run]);
    }
    store_run(y, sum, run, first_pixel + own_pixels + 16 * run + id % 4 * 4, group,
              first_channel + own_channel, shape, strides);
  }
}
