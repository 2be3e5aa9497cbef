/* What the kernels share that do layers with few input channels in a group, with y's channels
 * innermost. See matmul/product.cl, and vectors.cl or lanes.cl there.
 *
 * A vector has LANES neighbouring channels of y. A work-item keeps those of a tile of pixels in its
 * registers, and slides a chunk of the filter over it, so it loads each value of x once for many
 * products. The pixels of a tile lie a dilation apart, which lets them share values in any layer.
 *
 * w has REALs, in rows of all channels that lie `pitch` apart. From the innermost, the rows go over
 * a chunk's columns, the inputs, the filter's rows, its layers, and the chunks of a row.
 *
 * ITEM_X, ITEM_Y      the pixels of a tile
 * CHUNK_X, CHUNK_Y    the taps of a chunk, which divide the filter's
 * STRIDE_X, STRIDE_Y  the layer's, where a tile has more than one pixel
 * LANE_GROUPS         the groups that a vector has channels of
 * INPUTS              of each of them that one load brings. That is all of them if there are
 *                     several groups, or if a chunk has several rows. */

#define LAYERS job.axes[2]
#define VECTORS CEIL_DIV(ALL_CHANNELS, LANES)
#define COLUMNS ((ITEM_X - 1) * STRIDE_X + CHUNK_X)
#define ROWS ((ITEM_Y - 1) * STRIDE_Y + CHUNK_Y)
#define PIXELS (ITEM_X * ITEM_Y)

/* Gives each lane the `input` of its group. */
#define SPREAD_INPUT(values, loaded)                                                               \
  UNROLLED(each, LANES)                                                                            \
    values.lane[each] = READ(loaded.lane[each / (LANES / LANE_GROUPS) * INPUTS + input]);

/* Adds a chunk's products to `sums`, and moves `weights` on. `load` is an expression for the
 * elements at a `row` and a `column`, with a `lane` for each. `weight` gives a vector of REALs. */
#define ADD_CHUNK(load, weight)                                                                    \
  UNROLLED(input, INPUTS) {                                                                        \
    UNROLLED(row, ROWS) {                                                                          \
      UNROLLED(column, COLUMNS) {                                                                  \
        const __auto_type loaded = load;                                                           \
        Values values;                                                                             \
        SPREAD_INPUT(values, loaded)                                                               \
        UNROLLED(down, ITEM_Y) {                                                                   \
          UNROLLED(across, ITEM_X) {                                                               \
            const uint i = row - down * STRIDE_Y, j = column - across * STRIDE_X;                  \
            if (i < CHUNK_Y && j < CHUNK_X)                                                        \
              sums[down * ITEM_X + across] +=                                                      \
                  values.all *                                                                     \
                  weight(weights + (int)((i * INPUTS + input) * CHUNK_X + j) * pitch);             \
          }                                                                                        \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  weights += CHUNK_Y * INPUTS * CHUNK_X * pitch;                                                   \
  if (IS_TIME_TO_CARRY(uncarried)) {                                                               \
    UNROLLED(i, PIXELS)                                                                            \
      CARRY(VECTOR, carried[i], sums[i])                                                           \
  }

/* Declares what that needs, for the vector from `channel` on. */
#define START_SUMS(biases)                                                                         \
  global const REAL *weights = (global const REAL *)w + channel;                                   \
  VECTOR sums[PIXELS], carried[PIXELS];                                                            \
  int uncarried = 0;                                                                               \
  UNROLLED(i, PIXELS)                                                                              \
    sums[i] = biases, carried[i] = 0;

INLINE VECTOR gather_biases(global const WEIGHT *bias, INDEX channel, INDEX step) {
  Values biases;
  UNROLLED(lane, LANES)
    biases.lane[lane] = READ(bias[(channel + lane) * step]);
  return biases.all;
}

INLINE INDEX count_tiles(const Axis *axis, int pixels) {
  return axis->dilation == 1 ? CEIL_DIV(axis->outputs, pixels)
                             : CEIL_DIV(axis->outputs, pixels * axis->dilation) * axis->dilation;
}

INLINE INDEX first_output(const Axis *axis, int pixels, UINDEX tile) {
  const INDEX phase = axis->dilation == 1 ? 0 : take(&tile, axis->dilation);
  return (INDEX)tile * pixels * axis->dilation + phase;
}

/* Of a tile's pixel, whose first is at `top` and `left`. */
#define ROW_OF(i) (top + (i) / ITEM_X * DOWN.dilation)
#define COLUMN_OF(i) (left + (i) % ITEM_X * ACROSS.dilation)
#define IS_OUTPUT(i) (ROW_OF(i) < DOWN.outputs && COLUMN_OF(i) < ACROSS.outputs)
#define OFFSET_IN(array, row, column)                                                              \
  (image * job.images.array + layer * LAYERS.array + (row)*DOWN.array + (column)*ACROSS.array)
#define OFFSET_OF(array, i) OFFSET_IN(array, ROW_OF(i), COLUMN_OF(i))
#define NEAREST_OFFSET(array, i)                                                                   \
  OFFSET_IN(array, min(ROW_OF(i), DOWN.outputs - 1), min(COLUMN_OF(i), ACROSS.outputs - 1))

/* What is left to do before the sums are stored. */
#if EPILOGUE
#define ADD_RESIDUALS
#else
#define ADD_RESIDUALS                                                                              \
  if (HAS_RESIDUAL) {                                                                              \
    UNROLLED(i, PIXELS)                                                                            \
      sums[i] += READ_LANES(extra + (NEAREST_OFFSET(r, i) + channel));                             \
  }                                                                                                \
  if (HAS_RELU) {                                                                                  \
    UNROLLED(i, PIXELS)                                                                            \
      sums[i] = RECTIFIED(sums[i]);                                                                \
  }
#endif
#define FINISH_SUMS                                                                                \
  UNROLLED(i, CARRY_EVERY ? PIXELS : 0)                                                            \
    sums[i] += carried[i];                                                                         \
  ADD_RESIDUALS                                                                                    \
  Values finished[PIXELS];                                                                         \
  UNROLLED(i, PIXELS)                                                                              \
    finished[i].all = sums[i];
