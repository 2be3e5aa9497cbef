/* A tile of sums in a CPU's registers: outer products of pixels and rows of a panel. See packed.cl.
 *
 * ROWS, VECTORS       the most pixels and vectors of a tile
 * X_SPACE, SUM_SPACE  the address spaces of the pixels and of the results
 * HAS_OFFSETS         1 if a table says where each depth lies in a pixel's row */

/* A tile for the pixels that are left over has so many. */
#define FEW_ROWS 2

/* Whether the next tile of so many pixels has ROWS of them. It repeats one if it must. */
#define IS_TALL(pixels) (3 * (pixels) > 2 * ROWS)

/* The sums of one tile over some depths. */
typedef struct {
  X_SPACE const REAL *rows[ROWS];
  const INDEX *offsets; /* of each depth in a row */
  global const VECTOR *w;
  int count;
  global const char *ahead; /* the weights to prefetch: `ahead_step` more bytes for each depth */
  int ahead_step;
  const VECTOR *start;          /* [ROWS][VECTORS] that the sums go on from, or 0 */
  SUM_SPACE const VECTOR *base; /* that the sums are added to, with `base_step` between rows */
  int base_step;
  SUM_SPACE VECTOR *to; /* [ROWS][VECTORS] */
} Tile;

/* `rows` and `vectors` are constants. Those past `width` repeat the last. */
INLINE void multiply_as(const Tile *tile, int rows, int vectors, int width) {
  VECTOR sum[ROWS][VECTORS];
  UNROLLED(i, ROWS * VECTORS) {
    sum[i / VECTORS][i % VECTORS] = 0;
  }
  if (tile->start) {
    UNROLLED(i, ROWS * VECTORS) {
      if (i / VECTORS < rows && i % VECTORS < vectors)
        sum[i / VECTORS][i % VECTORS] = tile->start[i];
    }
  }
  global const VECTOR *w = tile->w;
  global const char *ahead = tile->ahead;
#pragma unroll 1
  for (long k = 0; k < tile->count; k++, w += width, ahead += tile->ahead_step) {
    const long offset = HAS_OFFSETS ? tile->offsets[k] : k;
    PREFETCH(ahead);
    UNROLLED(i, ROWS * VECTORS) {
      const int r = i / VECTORS, v = i % VECTORS;
      if (r < rows && v < vectors)
        sum[r][v] += tile->rows[r][offset] * w[v < width ? v : width - 1];
    }
  }
  UNROLLED(i, ROWS * VECTORS) {
    const int r = i / VECTORS, v = i % VECTORS;
    if (r < rows && v < vectors)
      tile->to[i] = tile->base[r * tile->base_step + v] + sum[r][v];
  }
}

/* There is a loop for each width that a panel can have, if the layer fills at least one. */
static APART void multiply(const Tile *tile, bool is_tall, int width) {
  if (!is_tall)
    multiply_as(tile, FEW_ROWS, VECTORS, width);
  else if (width == VECTORS)
    multiply_as(tile, ROWS, VECTORS, VECTORS);
  else if (VECTORS > 3 && width == VECTORS - 1)
    multiply_as(tile, ROWS, VECTORS - 1, VECTORS - 1);
  else
    multiply_as(tile, ROWS, (VECTORS + 1) / 2, width);
}

/* The biases of a vector of channels. */
INLINE void read_biases(const Job *given, global const WEIGHT *bias, INDEX origin, INDEX channel,
                        Values *values) {
  const bool has_bias = given->options & 1;
  values->all = 0;
  if (has_bias && given->bias_step == 1 && given->channels.count >= LANES)
    values->all = READ_LANES(bias + (origin + channel));
  else if (has_bias) {
#pragma unroll 1
    for (int i = 0; i < min(given->channels.count, (INDEX)LANES); i++)
      values->lane[i] = READ(bias[(origin + channel + i) * given->bias_step]);
  }
}

/* Stores a vector of one pixel's channels, given the pixel's offsets. */
#define PUT_CHANNELS(values, in_y, in_residual, channel)                                           \
  if (is_in_vectors && IS_ONE_RUN((in_residual) + (channel)))                                      \
    PUT_LANES(y + ((in_y) + (channel)), values, (in_residual) + (channel))                         \
  else {                                                                                           \
    const Values each = values;                                                                    \
    _Pragma("unroll 1") for (INDEX c = 0; c < min(job.channels.count, (INDEX)LANES); c++)          \
        PUT_ONE(y[(in_y) + ((channel) + c) * job.channels.y], each.lane[c],                        \
                (in_residual) + ((channel) + c) * job.channels.r)                                  \
  }
