/* Layers whose groups have few input channels, with y's channels innermost, on any device. See
 * matmul/product.cl, and vectors.cl or lanes.cl there.
 *
 * A vector has LANES neighbouring channels of y. A work-item keeps those of a tile of pixels in its
 * registers, and slides a chunk of the filter over it, so it loads each value of x once for many
 * products. The pixels of a tile lie a dilation apart, which lets them share values in any layer.
 *
 * The channels are cut in slices of `band` vectors. On a GPU neighbouring work-items have the
 * vectors of a slice, and then the next tiles, whose edges they find in the cache. On a CPU a
 * work-item has a slice of a whole row of tiles.
 *
 * w has REALs, in rows of all channels that lie `pitch` apart. From the innermost, the rows go over
 * a chunk's columns, the inputs, the filter's rows, its layers, and the chunks of a row.
 *
 * ITEM_X, ITEM_Y      the pixels of a tile
 * CHUNK_X, CHUNK_Y    the taps of a chunk, which divide the filter's
 * STRIDE_X, STRIDE_Y  the layer's, where a tile has more than one pixel
 * LANE_GROUPS         the groups that a vector has channels of
 * INPUTS              of each of them that one load brings. That is all of them if there are
 *                     several groups, or if a chunk has several rows.
 * ELEMENTS            the type of that load
 * WORDS, WORD         the same as integers, and one of those
 * IN_RUNS             1 on a CPU. There the last vector may overlap the one before. */

#define VECTORS CEIL_DIV(ALL_CHANNELS, LANES)

#define COLUMNS ((ITEM_X - 1) * STRIDE_X + CHUNK_X)
#define ROWS ((ITEM_Y - 1) * STRIDE_Y + CHUNK_Y)
#define EACH_PIXEL(i) UNROLLED(i, ITEM_X * ITEM_Y)

typedef struct __attribute__((packed, aligned(IN_RUNS ? sizeof(INPUT) : sizeof(WORDS)))) {
  WORDS words;
} Load;

typedef struct __attribute__((packed, aligned(IN_RUNS ? sizeof(REAL) : sizeof(VECTOR)))) {
  VECTOR all;
} Weights;

#define WEIGHTS_AT(row) ((global const Weights *)(weights + (row)*pitch))->all

/* For each lane, input `i` of its group, or zero if the mask is. */
INLINE VECTOR read_inputs(global const INPUT *from, int i, int mask) {
#if IN_RUNS && LANE_GROUPS * INPUTS == LANES
  const Values loaded = {JOIN(as_, VECTOR)(JOIN(as_, MASKS)(READ_LANES(from)) & (MASK)mask)};
#else
  const union {
    ELEMENTS all;
    INPUT lane[LANE_GROUPS * INPUTS];
  } loaded = {JOIN(as_, ELEMENTS)((WORDS)(((global const Load *)from)->words & (WORD)mask))};
#endif
  Values values;
  UNROLLED(lane, LANES) {
    const __auto_type element = loaded.lane[lane / (LANES / LANE_GROUPS) * INPUTS + i];
    values.lane[lane] = READ(element);
  }
  return values.all;
}

/* Where `count` places lie that are a dilation apart. Outside x, the offset and the mask are 0. */
#define FIND_PLACES(offsets, masks, count, axis, first, is_inside)                                 \
  INDEX offsets[count];                                                                            \
  int masks[count];                                                                                \
  UNROLLED(i, count) {                                                                             \
    const INDEX place = (first) + i * axis.dilation;                                               \
    masks[i] = -(WITHIN(place, axis.size) & (is_inside));                                          \
    offsets[i] = place * axis.x & masks[i];                                                        \
  }

/* The pixel of a tile that meets a place with a tap, or else a negative number. */
#define PIXEL_AT(place, tap, stride, count)                                                        \
  ((place - tap) % stride == 0 && (place - tap) / stride < count ? (place - tap) / stride : -1)

INLINE void add_chunk(VECTOR *sums, global const INPUT *x, global const REAL *weights, INDEX pitch,
                      const INDEX *rows, const int *row_masks, const INDEX *columns,
                      const int *column_masks) {
  UNROLLED(i, INPUTS) {
    UNROLLED(row, ROWS) {
      UNROLLED(column, COLUMNS) {
        const VECTOR values =
            read_inputs(x + rows[row] + columns[column], i, row_masks[row] & column_masks[column]);
        UNROLLED(tap_y, CHUNK_Y) {
          UNROLLED(tap_x, CHUNK_X) {
            const int down = PIXEL_AT(row, tap_y, STRIDE_Y, ITEM_Y);
            const int across = PIXEL_AT(column, tap_x, STRIDE_X, ITEM_X);
            if (down >= 0 && across >= 0)
              sums[down * ITEM_X + across] +=
                  values * WEIGHTS_AT((tap_y * INPUTS + i) * CHUNK_X + tap_x);
          }
        }
      }
    }
  }
}

#define LAYERS job.axes[2]

INLINE INDEX count_tiles(const Axis *axis, int pixels) {
  return axis->dilation == 1 ? CEIL_DIV(axis->outputs, pixels)
                             : CEIL_DIV(axis->outputs, pixels * axis->dilation) * axis->dilation;
}

INLINE INDEX first_output(const Axis *axis, int pixels, UINDEX tile) {
  const INDEX phase = axis->dilation == 1 ? 0 : take(&tile, axis->dilation);
  return (INDEX)tile * pixels * axis->dilation + phase;
}

#define ROW_OF(i) (top + (i) / ITEM_X * DOWN.dilation)
#define COLUMN_OF(i) (left + (i) % ITEM_X * ACROSS.dilation)
#define OFFSET_IN(array, row, column)                                                              \
  (image * job.images.array + layer * LAYERS.array + (row)*DOWN.array + (column)*ACROSS.array +    \
   channel)

KERNEL conv_channelwise(PRODUCT_PARAMETERS, int pitch) {
  OPEN_JOB
  UINDEX rest = ITEM_NUMBER;
  const INDEX tiles = count_tiles(&ACROSS, ITEM_X);
  const INDEX own = IN_RUNS ? 0 : take(&rest, job.band);
  const INDEX first_tile = IN_RUNS ? 0 : take(&rest, tiles);
  const INDEX top = first_output(&DOWN, ITEM_Y, take(&rest, count_tiles(&DOWN, ITEM_Y)));
  const INDEX layer = AXES > 2 ? take(&rest, LAYERS.outputs) : 0;
  const INDEX first_vector = take(&rest, CEIL_DIV(VECTORS, job.band)) * job.band + own;
  const INDEX image = rest;
  if (image >= job.images.count || first_vector >= VECTORS)
    return;

  for (INDEX t = 0; t < (IN_RUNS ? tiles : 1); t++) {
    const INDEX left = first_output(&ACROSS, ITEM_X, first_tile + t);
    for (INDEX v = 0; v < (IN_RUNS ? min(job.band, VECTORS - first_vector) : 1); v++) {
      const INDEX vector = first_vector + v, channel = min(vector * LANES, ALL_CHANNELS - LANES);
      Values start;
      if (IN_RUNS && HAS_BIAS && job.bias_step == 1)
        start.all = READ_LANES(bias + channel);
      else if (HAS_BIAS)
        UNROLLED(lane, LANES)
          start.lane[lane] = READ(bias[(channel + lane) * job.bias_step]);
      else
        start.all = 0;
      VECTOR sums[ITEM_X * ITEM_Y], carried[ITEM_X * ITEM_Y];
      EACH_PIXEL(i)
        sums[i] = start.all, carried[i] = 0;

      const INDEX group = LANE_GROUPS > 1 ? vector * LANE_GROUPS : channel / job.channels.count;
      global const INPUT *plane =
          x + (image * job.images.x + min(group, job.groups.count - LANE_GROUPS) * job.groups.x);
      global const REAL *weights = (global const REAL *)w + channel;
      int uncarried = 0;
      INDEX tap_x = 0;
#pragma unroll 1
      do {
        FIND_PLACES(columns, column_masks, COLUMNS, ACROSS,
                    left * ACROSS.stride + tap_x * ACROSS.dilation - ACROSS.pad, true)
        INDEX input = 0, tap_y = 0, tap_z = 0;
#pragma unroll 1
        do {
          const INDEX z =
              AXES > 2 ? layer * LAYERS.stride + tap_z * LAYERS.dilation - LAYERS.pad : 0;
          const bool is_inside = AXES < 3 || WITHIN(z, LAYERS.size);
          FIND_PLACES(rows, row_masks, ROWS, DOWN,
                      top * DOWN.stride + tap_y * DOWN.dilation - DOWN.pad, is_inside)
          add_chunk(sums, plane + (input * job.inputs.x + (is_inside ? z * LAYERS.x : 0)), weights,
                    pitch, rows, row_masks, columns, column_masks);
          weights += CHUNK_Y * INPUTS * CHUNK_X * pitch;
          if (IS_TIME_TO_CARRY(uncarried))
            EACH_PIXEL(i)
              CARRY(VECTOR, carried[i], sums[i])
          input += INPUTS;
          if (LANE_GROUPS > 1 || input == job.inputs.count)
            input = 0, tap_y += CHUNK_Y;
          if (tap_y == DOWN.taps)
            tap_y = 0, tap_z++;
        } while (tap_z < LAYERS.taps);
      } while ((tap_x += CHUNK_X) < ACROSS.taps);

      if (CARRY_EVERY)
        EACH_PIXEL(i)
          sums[i] += carried[i];
#if EPILOGUE
      /* One copy of the formula is enough for a CPU, and far quicker to compile. */
      Values finished[ITEM_X * ITEM_Y];
      EACH_PIXEL(i)
        finished[i].all = sums[i];
#if IN_RUNS
#pragma unroll 1
#else
#pragma unroll
#endif
      for (int i = 0; i < ITEM_X * ITEM_Y; i++) {
        if (ROW_OF(i) >= DOWN.outputs || COLUMN_OF(i) >= ACROSS.outputs)
          continue;
        PUT_PIXEL(y + OFFSET_IN(y, ROW_OF(i), COLUMN_OF(i)), finished[i],
                  OFFSET_IN(r, ROW_OF(i), COLUMN_OF(i)))
      }
#else
      if (HAS_RESIDUAL)
        EACH_PIXEL(i) {
          sums[i] += READ_LANES(extra + OFFSET_IN(r, min(ROW_OF(i), DOWN.outputs - 1),
                                                  min(COLUMN_OF(i), ACROSS.outputs - 1)));
        }
      if (HAS_RELU)
        EACH_PIXEL(i)
          sums[i] = RECTIFIED(sums[i]);
      EACH_PIXEL(i) {
        const Values values = {sums[i]};
        if (ROW_OF(i) < DOWN.outputs && COLUMN_OF(i) < ACROSS.outputs)
          write_lanes(y + OFFSET_IN(y, ROW_OF(i), COLUMN_OF(i)), &values);
      }
#endif
    }
  }
}
