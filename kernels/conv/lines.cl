/* Direct convolution on a CPU, for images and depthwise filters, with vectors along rows. See
 * planes.cl and vectors.cl.
 *
 * One work-item makes ITEM_Y rows of VECTORS * LANES columns of one output channel. It copies each
 * input row that they need to a line on its stack, borders and all, and adds that line to every
 * output row that it touches. A filter wider than the line is taken a chunk of taps at a time.
 *
 * VECTORS, ITEM_Y
 * STRIDE_X  is a macro too */

#define COLUMNS (VECTORS * LANES)
#define LONGEST_REACH 256

/* `row` is null if it lies in a constant border. */
INLINE void load_line(REAL *line, global const INPUT *row, INDEX left, int length, INDEX width,
                      INDEX step, uint border, REAL outside) {
  for (int i = 0; i < length; i += LANES) {
    if (row && step == 1 && left + i >= 0 && left + i + LANES <= width) {
      *(VECTOR *)(line + i) = READ_LANES(row + left + i);
      continue;
    }
#pragma unroll 1
    for (int j = i; j < i + LANES; j++) {
      const INDEX column = fold(left + j, width, border);
      line[j] = row && WITHIN(column, width) ? READ(row[column * step]) : outside;
    }
  }
}

INLINE VECTOR every_stride(const REAL *first) {
#if STRIDE_X == 1
  return LOAD(0, first);
#elif STRIDE_X == 2
  return (VECTOR)(LOAD(0, first).even, LOAD(1, first).even);
#else
  Values values;
  UNROLLED(i, LANES) {
    values.lane[i] = first[i * STRIDE_X];
  }
  return values.all;
#endif
}

INLINE void slide(VECTOR *sum, const REAL *line, global const WEIGHT *taps, INDEX step, int count,
                  INDEX dilation) {
  UNROLLED(v, VECTORS) {
    sum[v] = 0;
  }
  for (int j = 0; j < count; j++) {
    UNROLLED(v, VECTORS) {
      sum[v] += READ(taps[j * step]) * every_stride(line + j * dilation + v * LANES * STRIDE_X);
    }
  }
}

PRODUCT_KERNEL(lines) {
  OPEN_JOB
  UINDEX rest = GROUP_NUMBER;
  const INDEX first_column = take(&rest, CEIL_DIV(OUT_WIDTH, COLUMNS)) * COLUMNS;
  const INDEX first_row = take(&rest, CEIL_DIV(OUT_HEIGHT, ITEM_Y)) * ITEM_Y;
  const INDEX channel = take(&rest, OUT_CHANNELS);
  Origin origin;
  enter_plane(&job, &origin, rest);
  const int rows = min((INDEX)ITEM_Y, OUT_HEIGHT - first_row);
  const INDEX chunk = LONGEST_REACH / DILATION_X + 1;

  REAL line[COLUMNS * STRIDE_X + LONGEST_REACH + LANES] __attribute__((aligned(sizeof(VECTOR))));
  VECTOR totals[ITEM_Y][VECTORS], sum[VECTORS], carried[CARRY_EVERY ? ITEM_Y * VECTORS : 1];
  for (int i = 0; i < rows * VECTORS; i++)
    totals[i / VECTORS][i % VECTORS] = BIAS_OF(origin.bias + channel);
  for (int i = 0; CARRY_EVERY && i < rows * VECTORS; i++)
    carried[i] = 0;
  int uncarried[ITEM_Y] = {0};

  for (INDEX c = 0; c < IN_CHANNELS; c++) {
    INDEX plane;
    const bool has_plane = find_plane(&job, &origin, c, &plane);
    global const WEIGHT *filter = FILTER_OF(channel, c);
    for (INDEX down = 0; down <= (rows - 1) * STRIDE_Y + (FILTER_HEIGHT - 1) * DILATION_Y; down++) {
      const INDEX row = fold(first_row * STRIDE_Y + down - PAD_TOP, HEIGHT, BORDER(job.options));
      for (INDEX first_tap = 0; first_tap < FILTER_WIDTH; first_tap += chunk) {
        const int taps = min(chunk, FILTER_WIDTH - first_tap);
        bool loaded = false;
        for (INDEX own = min((INDEX)rows - 1, down / STRIDE_Y); own >= 0; own--) {
          const INDEX reach = down - own * STRIDE_Y;
          const INDEX tap_row = DILATION_Y == 1 ? reach : reach / DILATION_Y;
          if (tap_row >= FILTER_HEIGHT)
            break;
          if (tap_row * DILATION_Y != reach)
            continue;
          if (!loaded)
            load_line(line, has_plane && WITHIN(row, HEIGHT) ? x + (plane + row * X_ROW) : 0,
                      first_column * STRIDE_X + first_tap * DILATION_X - PAD_LEFT,
                      COLUMNS * STRIDE_X + (taps - 1) * DILATION_X, WIDTH, X_COLUMN,
                      BORDER(job.options), job.outside);
          if (!SEPARABLE)
            slide(sum, line, filter + (tap_row * W_ROW + first_tap * W_COLUMN), W_COLUMN, taps,
                  DILATION_X);
          else if (!loaded)
            slide(sum, line, filter + first_tap * W_COLUMN, W_COLUMN, taps, DILATION_X);
          loaded = true;
          UNROLLED(v, VECTORS) {
            totals[own][v] += SEPARABLE ? sum[v] * COLUMN_TAP(tap_row) : sum[v];
          }
          /* Each row counts its own steps, so that its sums do not depend on its place. */
          if (IS_TIME_TO_CARRY(uncarried[own]))
            for (int v = 0; v < VECTORS; v++)
              CARRY(VECTOR, carried[own * VECTORS + v], totals[own][v])
        }
      }
    }
  }

  for (int i = 0; i < rows * VECTORS; i++) {
    if (CARRY_EVERY)
      totals[i / VECTORS][i % VECTORS] += carried[i];
    const INDEX column = first_column + i % VECTORS * LANES;
    Values values = {totals[i / VECTORS][i % VECTORS]};
    FINISH_LANES(values, channel, first_row + i / VECTORS, column, column + LANES <= OUT_WIDTH)
  }
}
