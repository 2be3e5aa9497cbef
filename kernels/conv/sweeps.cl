/* Direct convolution on a CPU, for depthwise layers. See planes.cl and vectors.cl.
 *
 * One work-item makes whole planes, of `band` groups, in strips of ITEM_Y rows and one vector. It
 * reads its vectors straight from x, past the ends of the rows if need be, and masks what lies
 * outside. So small planes cost no more than large ones.
 *
 * ITEM_Y; the filter's size, STRIDE_Y, DILATION_Y and STRIDE_X, which is 1 or 2, are macros too. */

#define ROWS SPAN(ITEM_Y, STRIDE_Y, FILTER_HEIGHT, DILATION_Y)

constant INDEX LANE_NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

INLINE VECTOR every_stride(global const INPUT *first) {
  return STRIDE_X == 1 ? READ_LANES(first)
                       : (VECTOR)(READ_LANES(first).even, READ_LANES(first + LANES).even);
}

/* For the vectors that would reach past an end of x. */
static __attribute__((noinline)) void read_lanes(Values *values, global const INPUT *row,
                                                 INDEX left, INDEX width) {
  for (int i = 0; i < LANES; i++)
    values->lane[i] = WITHIN(left + i * STRIDE_X, width) ? READ(row[left + i * STRIDE_X]) : 0;
}

#define ADD_COLUMN(is_safe)                                                                        \
  {                                                                                                \
    const INDEX start = left + j * DILATION_X;                                                     \
    const INDICES columns = start + LOAD(0, LANE_NUMBERS) * STRIDE_X;                              \
    const MASKS mask = JOIN(convert_, MASKS)((columns >= 0) & (columns < WIDTH));                  \
    REAL weights[FILTER_HEIGHT];                                                                   \
    UNROLLED(i, FILTER_HEIGHT) {                                                                   \
      weights[i] = READ(filter[i * W_ROW + j * W_COLUMN]);                                         \
    }                                                                                              \
    UNROLLED(i, ROWS) {                                                                            \
      VECTOR values = 0;                                                                           \
      if (WITHIN(top + i, HEIGHT)) {                                                               \
        Values read;                                                                               \
        if (!is_safe)                                                                              \
          read_lanes(&read, plane + (top + i) * X_ROW, start, WIDTH);                              \
        values = is_safe ? select(values, every_stride(plane + (top + i) * X_ROW + start), mask)   \
                         : read.all;                                                               \
      }                                                                                            \
      UNROLLED(own, ITEM_Y) {                                                                      \
        const int reach = i - own * STRIDE_Y;                                                      \
        if (reach >= 0 && reach % DILATION_Y == 0 && reach / DILATION_Y < FILTER_HEIGHT)           \
          sums[own] += weights[reach / DILATION_Y] * values;                                       \
      }                                                                                            \
    }                                                                                              \
  }

PRODUCT_KERNEL(sweeps) {
  OPEN_JOB
  const INDEX planes = job.images.count * job.groups.count * OUT_CHANNELS;
  const INDEX first = get_group_id(0) * job.band, end = min(first + job.band, planes);
  for (INDEX number = first; number < end; number++) {
    UINDEX rest = number;
    const INDEX channel = take(&rest, OUT_CHANNELS);
    Origin origin;
    enter_plane(&job, &origin, rest);
    const INDEX lowest = -origin.x, highest = last_of_x(&job, &origin);
    const REAL start_of_sums = BIAS_OF(origin.bias + channel);

    /* A vector may spill over the end of its row, if later ones overwrite that. */
    const bool spills = job.axes[1].y == OUT_WIDTH && job.axes[1].r == OUT_WIDTH;
    for (INDEX first_row = 0; first_row < OUT_HEIGHT; first_row += ITEM_Y) {
      for (INDEX column = (OUT_WIDTH - 1) / LANES * LANES; column >= 0; column -= LANES) {
        const INDEX top = first_row * STRIDE_Y - PAD_TOP, left = column * STRIDE_X - PAD_LEFT;
        const INDEX nearest = max(top, (INDEX)0) * X_ROW + left;
        const INDEX furthest = (min(top + ROWS, HEIGHT) - 1) * X_ROW + left +
                               (FILTER_WIDTH - 1) * DILATION_X + LANES * STRIDE_X - 1;
        VECTOR sums[ITEM_Y];
        UNROLLED(own, ITEM_Y) {
          sums[own] = start_of_sums;
        }
        for (INDEX input = 0; input < IN_CHANNELS; input++) {
          const INDEX offset = input * job.inputs.x;
          global const INPUT *plane = x + (origin.x + offset);
          global const WEIGHT *filter = FILTER_OF(channel, input);
          if (offset + nearest >= lowest && offset + furthest <= highest) {
#pragma unroll 1
            for (int j = 0; j < FILTER_WIDTH; j++)
              ADD_COLUMN(true)
          } else {
#pragma unroll 1
            for (int j = 0; j < FILTER_WIDTH; j++)
              ADD_COLUMN(false)
          }
        }
        UNROLLED(own, ITEM_Y) {
          const INDEX row = first_row + own;
          if (row >= OUT_HEIGHT)
            break;
          Values values = {sums[own]};
          FINISH_LANES(values, channel, row, column,
                       column + LANES <= (spills ? (OUT_HEIGHT - row) * OUT_WIDTH : OUT_WIDTH))
        }
      }
    }
  }
}
