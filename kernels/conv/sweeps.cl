/* Direct convolution on a CPU, for depthwise layers and small groups. See planes.cl and vectors.cl.
 *
 * One work-item makes `band` whole planes, in strips of ITEM_Y rows and one vector. It reads its
 * vectors straight from x, past the ends of the rows if need be, and masks what lies outside. So
 * small planes cost no more than large ones.
 *
 * ITEM_Y; the filter's size, stride and dilation are macros too. STRIDE_X is 1 or 2, and the taps
 * of a filter follow one another. */

#define ROWS SPAN(ITEM_Y, STRIDE_Y, FILTER_HEIGHT, DILATION_Y)

constant INDEX LANE_NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Adds one input channel to a strip. Rows outside x are left out. */
#define ADD_INPUT                                                                                  \
  UNROLLED(i, ROWS) {                                                                              \
    if (!WITHIN(top + i, HEIGHT))                                                                  \
      continue;                                                                                    \
    global const INPUT *row = plane + ((top + i) * X_ROW + left);                                  \
    UNROLLED(j, FILTER_WIDTH) {                                                                    \
      const VECTOR values =                                                                        \
          select((VECTOR)0, read_every(row + j * DILATION_X, STRIDE_X), masks[j]);                 \
      UNROLLED(tap, FILTER_HEIGHT) {                                                               \
        const int reach = i - tap * DILATION_Y;                                                    \
        if (reach >= 0 && reach % STRIDE_Y == 0 && reach / STRIDE_Y < ITEM_Y)                      \
          sums[reach / STRIDE_Y] += READ(filter[tap * FILTER_WIDTH + j]) * values;                 \
      }                                                                                            \
    }                                                                                              \
  }

INLINE bool are_finite(global const WEIGHT *filter) {
  int others = 0;
  for (int i = 0; i < FILTER_HEIGHT * FILTER_WIDTH; i++)
    others |= !(fabs(READ(filter[i])) < INFINITY);
  return !others;
}

/* The same sums in the same order, an element at a time: for a strip whose vectors would reach past
 * an end of x, or whose weights would make NaN of the padding. */
INLINE void add_input_singly(const Job *job, Values *sums, global const INPUT *plane,
                             global const WEIGHT *filter, INDEX top, INDEX left) {
  const Axis *across = &job->axes[0], *down = &job->axes[1];
#pragma unroll 1
  for (int n = 0; n < ITEM_Y * FILTER_HEIGHT * FILTER_WIDTH; n++) {
    const int own = n % ITEM_Y, i = n / ITEM_Y / FILTER_WIDTH, j = n / ITEM_Y % FILTER_WIDTH;
    const INDEX row = top + own * STRIDE_Y + i * DILATION_Y, start = left + j * DILATION_X;
    const REAL weight = READ(filter[i * FILTER_WIDTH + j]);
    const INDEX width = WITHIN(row, down->size) ? across->size : 0;
    Values values;
#pragma unroll 1
    for (int lane = 0; lane < LANES; lane++) {
      const INDEX column = start + lane * STRIDE_X;
      values.lane[lane] = WITHIN(column, width) ? READ(plane[row * down->x + column]) : 0;
    }
    sums[own].all += weight * values.all;
  }
}

PRODUCT_KERNEL(sweeps) {
  OPEN_JOB
  const INDEX planes = job.images.count * job.groups.count * OUT_CHANNELS;
  const INDEX first = GROUP_NUMBER * job.band, end = min(first + job.band, planes);
  const INDEX last = last_of_x(&job);
  UINDEX image = first;
  INDEX channel = take(&image, OUT_CHANNELS), group = take(&image, job.groups.count);
  /* A vector may spill over the end of its row, if later ones overwrite that. */
  const bool spills = job.axes[1].y == OUT_WIDTH && job.axes[1].r == OUT_WIDTH;
  for (INDEX number = first; number < end; number++) {
    Origin origin = {.w = job.w_start};
    enter_image(&job, &origin, group, image);
    for (INDEX first_row = 0; first_row < OUT_HEIGHT; first_row += ITEM_Y) {
      for (INDEX column = (OUT_WIDTH - 1) / LANES * LANES; column >= 0; column -= LANES) {
        const INDEX top = first_row * STRIDE_Y - PAD_TOP, left = column * STRIDE_X - PAD_LEFT;
        const INDEX nearest = clamp(top, (INDEX)0, HEIGHT - 1) * X_ROW + left;
        const INDEX furthest = clamp(top + ROWS - 1, (INDEX)0, HEIGHT - 1) * X_ROW + left +
                               (FILTER_WIDTH - 1) * DILATION_X + LANES * STRIDE_X - 1;
        MASKS masks[FILTER_WIDTH];
        UNROLLED(j, FILTER_WIDTH) {
          const INDICES columns = left + j * DILATION_X + LOAD(0, LANE_NUMBERS) * STRIDE_X;
          masks[j] = JOIN(convert_, MASKS)((columns >= 0) & (columns < WIDTH));
        }
        VECTOR sums[ITEM_Y];
        UNROLLED(own, ITEM_Y) {
          sums[own] = BIAS_OF(origin.bias + channel);
        }
        for (INDEX input = 0; input < IN_CHANNELS; input++) {
          const INDEX offset = origin.x + input * job.inputs.x;
          global const INPUT *plane = x + offset;
          global const WEIGHT *filter = FILTER_OF(channel, input);
          if (offset + nearest >= 0 && offset + furthest <= last && are_finite(filter)) {
            ADD_INPUT
            continue;
          }
          Values kept[ITEM_Y];
          UNROLLED(own, ITEM_Y) {
            kept[own].all = sums[own];
          }
          add_input_singly(&job, kept, plane, filter, top, left);
          UNROLLED(own, ITEM_Y) {
            sums[own] = kept[own].all;
          }
        }
#if !EPILOGUE && !STRIDED
        const INDEX rows_left = OUT_HEIGHT - (first_row + ITEM_Y - 1);
        if (rows_left > 0 && column + LANES <= (spills ? rows_left : 1) * OUT_WIDTH) {
          UNROLLED(own, ITEM_Y) {
            Values values = {sums[own]};
            PUT_LANES(y + OUTPUT_AT(y, channel, first_row + own, column), values,
                      OUTPUT_AT(r, channel, first_row + own, column))
          }
          continue;
        }
#endif
        /* Unrolled, the other stores would take most of the time that the kernel takes to build. */
        Values made_rows[ITEM_Y];
        UNROLLED(own, ITEM_Y) {
          made_rows[own].all = sums[own];
        }
#pragma unroll 1
        for (INDEX row = first_row; row < min(first_row + ITEM_Y, OUT_HEIGHT); row++) {
          Values values = made_rows[row - first_row];
          FINISH_LANES(values, channel, row, column,
                       column + LANES <= (spills ? (OUT_HEIGHT - row) * OUT_WIDTH : OUT_WIDTH))
        }
      }
    }
    if (++channel == OUT_CHANNELS) {
      channel = 0;
      if (++group == job.groups.count)
        group = 0, image++;
    }
  }
}
