/* channelwise.cl on a CPU. A work-item has a slice of `band` vectors of a row of tiles. For each
 * tile it lists where the pixels lie that the tile reads, and then goes through the slice's
 * vectors, of which the layer's last may overlap the one before. A pixel outside x lies in
 * `zeroes`, which is as long as one in x. So borders cost nothing. A list with no such pixel serves
 * the next tiles too.
 *
 * TAPS_X, TAPS_Y, TAPS_Z  the filter's */

#define LIST_COLUMNS ((ITEM_X - 1) * STRIDE_X + TAPS_X)
#define LIST_ROWS ((ITEM_Y - 1) * STRIDE_Y + TAPS_Y)

typedef struct __attribute__((packed, aligned(sizeof(REAL)))) {
  VECTOR all;
} Reals;

#define ANY_VECTOR(from) ((global const Reals *)(from))->all

#if LANE_GROUPS * INPUTS == LANES
INLINE Values load(global const INPUT *from) {
  const Values loaded = {sizeof(INPUT) == sizeof(REAL) ? ANY_VECTOR(from) : READ_LANES(from)};
  return loaded;
}

/* Of a union, clang would load the lanes one by one. */
#ifdef __clang__
#undef SPREAD_INPUT
#define SPREAD_INPUT(values, loaded)                                                               \
  VECTOR spread = 0;                                                                               \
  UNROLLED(each, LANES)                                                                            \
    spread[each] = loaded.all[each / (LANES / LANE_GROUPS) * INPUTS + input];                      \
  values.all = spread;
#endif
#else
typedef struct {
  INPUT lane[LANE_GROUPS * INPUTS];
} Loaded;

INLINE Loaded load(global const INPUT *from) {
  Loaded loaded;
  UNROLLED(i, LANE_GROUPS * INPUTS)
    loaded.lane[i] = from[i];
  return loaded;
}
#endif

KERNEL conv_channelwise(PRODUCT_PARAMETERS, int pitch, long first_zero) {
  OPEN_JOB
  global const INPUT *zeroes = (global const INPUT *)((global const REAL *)w + first_zero);
  UINDEX rest = GROUP_NUMBER;
  const INDEX top = first_output(&DOWN, ITEM_Y, take(&rest, count_tiles(&DOWN, ITEM_Y)));
  const INDEX layer = AXES > 2 ? take(&rest, LAYERS.outputs) : 0;
  const INDEX first = take(&rest, CEIL_DIV(VECTORS, job.band)) * job.band, image = rest;
  global const INPUT *sources[TAPS_Z * LIST_ROWS][LIST_COLUMNS];
  bool is_inside = false;
  INDEX listed = 0;
  for (INDEX tile = 0; tile < count_tiles(&ACROSS, ITEM_X); tile++) {
    const INDEX left = first_output(&ACROSS, ITEM_X, tile),
                edge = left * ACROSS.stride - ACROSS.pad;
    if (!IS_OUTPUT(0))
      continue;
    if (!is_inside || edge + (LIST_COLUMNS - 1) * ACROSS.dilation >= ACROSS.size) {
      listed = edge, is_inside = edge >= 0;
#pragma unroll 1
      for (int i = 0; i < TAPS_Z * LIST_ROWS; i++) {
        const INDEX z = layer * LAYERS.stride + i / LIST_ROWS * LAYERS.dilation - LAYERS.pad;
        const INDEX row = top * DOWN.stride + i % LIST_ROWS * DOWN.dilation - DOWN.pad;
        const INDEX width = WITHIN(z, LAYERS.size) && WITHIN(row, DOWN.size) ? ACROSS.size : 0;
        const INDEX start = width ? image * job.images.x + z * LAYERS.x + row * DOWN.x : 0;
        for (int j = 0; j < LIST_COLUMNS; j++) {
          const INDEX column = edge + j * ACROSS.dilation;
          sources[i][j] = WITHIN(column, width) ? x + (start + column * ACROSS.x) : zeroes;
        }
        is_inside &= width > 0;
      }
    }
    /* A pixel past the edge is stored before the tile's first, and in its place. */
    global OUTPUT *targets[PIXELS];
    UNROLLED(i, PIXELS)
      targets[i] = y + (IS_OUTPUT(i) ? OFFSET_OF(y, i) : OFFSET_OF(y, 0));

#pragma unroll 1
    for (INDEX vector = first; vector < min(first + job.band, VECTORS); vector++) {
      const INDEX channel = min(vector * LANES, ALL_CHANNELS - LANES);
      const INDEX group =
          LANE_GROUPS > 1 ? channel / (LANES / LANE_GROUPS) : channel / job.channels.count;
      const VECTOR biases = !HAS_BIAS            ? (VECTOR)0
                            : job.bias_step == 1 ? READ_LANES(bias + channel)
                                                 : gather_biases(bias, channel, job.bias_step);
      START_SUMS(biases)
      const long shift = (edge - listed) * ACROSS.x + group * job.inputs.count;
#pragma unroll 1
      for (int first_input = 0, tap_x = 0, tap_y = 0, tap_z = 0; tap_x < TAPS_X;) {
        const long first_row = tap_z * LIST_ROWS + tap_y;
        const long at = shift + first_input;
        ADD_CHUNK(load(sources[first_row + row][tap_x + column] + at), ANY_VECTOR)
        first_input += INPUTS;
        if (LANE_GROUPS > 1 || first_input == job.inputs.count)
          first_input = 0, tap_y += CHUNK_Y;
        if (tap_y == DOWN.taps)
          tap_y = 0, tap_z++;
        if (tap_z == TAPS_Z)
          tap_z = 0, tap_x += CHUNK_X;
      }

      FINISH_SUMS
#if EPILOGUE
#pragma unroll 1
      for (int i = 0; i < PIXELS; i++) {
        if (IS_OUTPUT(i)) {
          PUT_PIXEL(targets[i] + channel, finished[i], OFFSET_OF(r, i) + channel)
        }
      }
#else
      UNROLLED(i, PIXELS)
        write_lanes(targets[PIXELS - 1 - i] + channel, &finished[PIXELS - 1 - i]);
#endif
    }
  }
}
