/* Direct convolution on a GPU, for depthwise layers and small groups. See planes.cl.
 *
 * A work-item makes ITEM_Y rows of one column, for ITEM_C channels. It reads each value that they
 * need once, and leaves sharing with its neighbours to the cache. So planes of any size fill a
 * work-group, and volumes and phases need nothing more. With one axis, the images are the rows.
 *
 * ITEM_Y, ITEM_C
 * TAPS_X, TAPS_Y  the most that a phase has
 * DEPTHWISE       1 if a group has one input and one output channel
 * CHANGES_JOB     defined if there is one axis
 * STRIDE_Y and DILATION_Y are macros too. */

#define ROWS SPAN(ITEM_Y, STRIDE_Y, TAPS_Y, DILATION_Y)
#define HAS_TAP(i, j) (!PHASED || ((i) < FILTER_HEIGHT && (j) < FILTER_WIDTH))

PRODUCT_KERNEL(strips) {
  OPEN_JOB
  const Axis *layers = &job.axes[2];
  UINDEX rest = GROUP_NUMBER;
  Origin origin;
  enter_phase(&job, &origin, &rest);
  if (AXES == 1) {
    HEIGHT = OUT_HEIGHT = job.images.count, job.images.count = 1;
    X_ROW = job.images.x, job.axes[1].y = job.images.y, job.axes[1].r = job.images.r;
  }
  rest = rest * GROUP + get_local_id(0);
  const INDEX column = take(&rest, OUT_WIDTH);
  const INDEX first_row = take(&rest, CEIL_DIV(OUT_HEIGHT, ITEM_Y)) * ITEM_Y;
  const INDEX layer = AXES > 2 ? take(&rest, layers->outputs) : 0;
  const INDEX first_channel = DEPTHWISE ? 0 : take(&rest, CEIL_DIV(OUT_CHANNELS, ITEM_C)) * ITEM_C;
  const INDEX group = take(&rest, job.groups.count);
  /* A work-item past the end repeats the first image, and stores nothing. */
  const bool spare = rest >= job.images.count;
  enter_image(&job, &origin, group, spare ? 0 : rest);
  origin.y += layer * layers->y, origin.r += layer * layers->r;
#define CHANNEL(c) (DEPTHWISE ? 0 : min(first_channel + (c), OUT_CHANNELS - 1))

  REAL sums[ITEM_C][ITEM_Y], carried[ITEM_C][ITEM_Y] = {{0}};
  int uncarried = 0;
  UNROLLED(i, ITEM_C * ITEM_Y) {
    sums[i / ITEM_Y][i % ITEM_Y] = BIAS_OF(origin.bias + CHANNEL(i / ITEM_Y));
  }
  const INDEX top = first_row * STRIDE_Y - PAD_TOP, left = column * job.axes[0].stride - PAD_LEFT;
  for (INDEX input = 0; input < (DEPTHWISE && !PHASED ? 1 : IN_CHANNELS); input++) {
    for (INDEX tap = 0; tap < (AXES > 2 ? layers->taps : 1); tap++) {
      const INDEX from =
          AXES > 2 ? layer * layers->stride + tap * layers->dilation - layers->pad : 0;
      global const INPUT *corner =
          x + (origin.x + input * job.inputs.x + from * layers->x + top * X_ROW + left * X_COLUMN);
#if TAPS_X * ROWS <= 96
#pragma unroll
#else
#pragma unroll 1
#endif
      for (int j = 0; j < TAPS_X; j++) {
        const bool inside = WITHIN(left + j * DILATION_X, WIDTH) && WITHIN(from, layers->size);
        REAL values[ROWS];
        UNROLLED(i, ROWS) {
          values[i] =
              READ(inside && WITHIN(top + i, HEIGHT) ? corner[j * DILATION_X * X_COLUMN + i * X_ROW]
                                                     : (INPUT)0);
        }
        UNROLLED(i, TAPS_Y * ITEM_C) {
          const int row = i / ITEM_C, c = i % ITEM_C;
          if (!HAS_TAP(row, j))
            continue;
          const REAL weight =
              READ(FILTER_OF(CHANNEL(c), input)[tap * layers->w + row * W_ROW + j * W_COLUMN]);
          UNROLLED(own, ITEM_Y) {
            sums[c][own] += weight * values[own * STRIDE_Y + row * DILATION_Y];
          }
        }
      }
    }
    if (IS_TIME_TO_CARRY(uncarried)) {
      UNROLLED(i, ITEM_C * ITEM_Y) {
        CARRY(REAL, carried[i / ITEM_Y][i % ITEM_Y], sums[i / ITEM_Y][i % ITEM_Y])
      }
    }
  }

  UNROLLED(i, ITEM_C * ITEM_Y) {
    const INDEX channel = first_channel + i / ITEM_Y, row = first_row + i % ITEM_Y;
    if (CARRY_EVERY)
      sums[i / ITEM_Y][i % ITEM_Y] += carried[i / ITEM_Y][i % ITEM_Y];
    if (!spare && channel < OUT_CHANNELS && row < OUT_HEIGHT)
      PUT_ONE(y[OUTPUT_AT(y, channel, row, column)], sums[i / ITEM_Y][i % ITEM_Y],
              OUTPUT_AT(r, channel, row, column))
  }
}
