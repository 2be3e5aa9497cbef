/* Tiles of sums in a CPU's registers: outer products of pixels and rows of a panel. See packed.cl.
 *
 * ROWS, VECTORS       the most pixels and vectors of a tile: no more than 8 and 4
 * X_SPACE, SUM_SPACE  the address spaces of the pixels and of the sums
 * HAS_OFFSETS         1 if a table says where each depth lies from a pixel's place */

/* Whether results can go from the registers to y. */
#if HAS_OFFSETS && !DOTS && !EPILOGUE && !CARRY_EVERY && !defined HALF_OUTPUT
#define STORES 1
#else
#define STORES 0
#endif

#if DOTS
#define ELEMENT INPUT
#define FACTOR(element) INPUTS_AT(element)
#else
#define ELEMENT REAL
#define FACTOR(element) *(element)
#endif

/* A tile for the pixels that are left over has so many. */
#define FEW_ROWS 2

/* Whether the next tile of so many pixels has ROWS of them. It repeats one if it must. */
#define IS_TALL(pixels) (3 * (pixels) > 2 * ROWS)

/* Tiles that follow one another, and their depths. Sums lie in rows of VECTORS. */
typedef struct {
  int count, depths;
  X_SPACE const ELEMENT *x;
  const INDEX *places, *offsets; /* in x, of each pixel and of each depth */
  global const VECTOR *w;
  global const char *ahead; /* weights to prefetch: `ahead_step` bytes at each depth of a tile */
  int ahead_step;
  INDEX pixels_ahead; /* if not 0, each tile prefetches x instead, from so far after its first pixel
                       */
  const VECTOR *start;          /* that one tile's sums go on from, or 0 */
  SUM_SPACE const VECTOR *base; /* that they are added to: one row for all, if `base_step` is 0 */
  int base_step;
  SUM_SPACE VECTOR *to;
#if STORES
  /* Where the results go instead, unless y is 0. Both arrays are at the panel's first channel. */
  global REAL *y;
  global const REAL *residual;
  const INDEX *in_y, *in_residual;
  int last_vector; /* in channels from the first */
  REAL least;      /* 0 for a ReLU */
#endif
} Tiles;

/* The cache lines that a tile of so many vectors prefetches at each depth. */
#define LINES_AHEAD(width) (DOTS || (width) * sizeof(VECTOR) > 128 ? 2 : 1)

/* The step that covers some bytes. To skip lines would be worse than to stop short, since the
 * processor would no longer follow by itself. */
INLINE int ahead_step_of(long bytes, int steps, int width) {
  return min(64L * LINES_AHEAD(width), CEIL_DIV(bytes, steps));
}

#define EACH_SUM(r, v)                                                                             \
  UNROLLED(r, ROWS)                                                                                \
    UNROLLED(v, VECTORS)                                                                           \
      if (r < rows && v < vectors)

/* `rows` and `vectors` are constants. Those past `width` repeat the last. */
INLINE void multiply_as(const Tiles *restrict tiles, int rows, int vectors, int width) {
  global const char *ahead = tiles->ahead;
#pragma unroll 1
  for (long first = 0; first < tiles->count * rows; first += rows) {
    VECTOR sum[ROWS][VECTORS];
    X_SPACE const ELEMENT *pixels[ROWS];
    EACH_SUM(r, v) {
      sum[r][v] = 0, pixels[r] = tiles->x + tiles->places[first + r];
    }
    if (HAS_OFFSETS && tiles->pixels_ahead)
      ahead = (global const char *)(size_t)(pixels[0] + tiles->pixels_ahead);
    if (tiles->start) {
      EACH_SUM(r, v) {
        sum[r][v] = tiles->start[r * VECTORS + v];
      }
    }
#if STORES
#define CHANNEL(v) (v < width - 1 ? v * LANES : tiles->last_vector)
    if (tiles->y && tiles->residual) {
      EACH_SUM(r, v) {
        FETCH_AHEAD(tiles->residual + tiles->in_residual[first + r] + CHANNEL(v));
      }
    }
#endif
    global const VECTOR *w = tiles->w;
#pragma unroll 1
    for (long k = 0; k < tiles->depths; k++, w += width, ahead += tiles->ahead_step) {
      const long offset = HAS_OFFSETS ? tiles->offsets[k] : k;
      FETCH_AHEAD(ahead);
      if (LINES_AHEAD(vectors) > 1)
        FETCH_AHEAD(ahead + 64);
      EACH_SUM(r, v) {
        sum[r][v] += FACTOR(pixels[r] + offset) * w[v < width ? v : width - 1];
      }
    }
    EACH_SUM(r, v) {
      sum[r][v] += (tiles->base + (first + r) * tiles->base_step)[v];
    }
#if STORES
    if (tiles->y && tiles->residual) {
      EACH_SUM(r, v) {
        global const REAL *row = tiles->residual + tiles->in_residual[first + r];
        sum[r][v] += REALS_AT(row + CHANNEL(v));
      }
    }
    if (tiles->y) {
      EACH_SUM(r, v) {
        global REAL *row = tiles->y + tiles->in_y[first + r];
        REALS_AT(row + CHANNEL(v)) = sum[r][v] < tiles->least ? tiles->least : sum[r][v];
      }
      continue;
    }
#endif
    EACH_SUM(r, v) {
      tiles->to[(first + r) * VECTORS + v] = sum[r][v];
    }
  }
}

static APART void multiply(const Tiles *restrict tiles, bool are_tall, int width) {
  if (!are_tall)
    multiply_as(tiles, FEW_ROWS, VECTORS, width);
  else if (VECTORS >= 4 && width == 4)
    multiply_as(tiles, ROWS, 4, 4);
  else if (VECTORS >= 3 && width == 3)
    multiply_as(tiles, ROWS, 3, 3);
  else if (VECTORS >= 2 && width == 2)
    multiply_as(tiles, ROWS, 2, 2);
  else
    multiply_as(tiles, ROWS, 1, 1);
}

/* Finds the first channel and the biases of each of a panel's vectors. */
INLINE void read_panel(const Job *given, global const WEIGHT *bias, INDEX origin,
                       const Panel *panel, INDEX *channels, Values *biases) {
  const INDEX count = given->channels.count, step = given->bias_step;
  const bool has_bias = given->options & BIAS_OPTION;
#pragma unroll 1
  for (int v = 0; v < VECTORS; v++) {
    channels[v] = first_channel_of(panel->first + min(v, panel->width - 1), count);
    biases[v].all = 0;
    if (!DOTS && has_bias && step == 1 && count >= LANES)
      biases[v].all = READ_LANES(bias + (origin + channels[v]));
    else if (has_bias) {
#pragma unroll 1
      for (int i = 0; i < min(count, (INDEX)SPAN); i++)
        biases[v].lane[i] = READ(bias[(origin + channels[v] + i) * step]);
    }
  }
}

/* Whether a vector's channels follow one another in y and the residual. */
#define IS_IN_VECTORS                                                                              \
  (job.channels.count >= LANES && job.channels.y == 1 &&                                           \
   (job.channels.r == 1 || !(EPILOGUE || HAS_RESIDUAL)))

INLINE REAL sum_of_lanes(VECTOR lanes) {
#if LANES == 16
  const JOIN(REAL, 8) eight = lanes.lo + lanes.hi;
  const REAL4 four = eight.lo + eight.hi;
#elif LANES == 8
  const REAL4 four = lanes.lo + lanes.hi;
#else
  const REAL4 four = lanes;
#endif
  return (four.x + four.z) + (four.y + four.w);
}

/* Stores a vector of one pixel's channels, given the pixel's offsets. */
#if DOTS
#define PUT_CHANNELS(values, in_y, in_residual, channel)                                           \
  PUT_ONE(y[(in_y) + (channel)*job.channels.y], sum_of_lanes(values.all),                          \
          (in_residual) + (channel)*job.channels.r)
#else
#define PUT_CHANNELS(values, in_y, in_residual, channel)                                           \
  if (is_in_vectors && IS_ONE_RUN((in_residual) + (channel)))                                      \
    PUT_LANES(y + ((in_y) + (channel)), values, (in_residual) + (channel))                         \
  else {                                                                                           \
    const Values each = values;                                                                    \
    _Pragma("unroll 1") for (INDEX c = 0; c < min(job.channels.count, (INDEX)LANES); c++)          \
        PUT_ONE(y[(in_y) + ((channel) + c) * job.channels.y], each.lane[c],                        \
                (in_residual) + ((channel) + c) * job.channels.r)                                  \
  }
#endif
