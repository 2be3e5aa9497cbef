/* Convolution on a CPU as a matrix product, with vectors across pixels. See conv_common.cl.
 *
 * One work-item makes up to BLOCK_M output channels of VECTORS * LANES pixels, which run on across
 * rows and images. It gathers a panel of those pixels' inputs that fits the first-level cache, and
 * passes every channel's weights over it, ITEM_M channels at a time, straight from w.
 *
 * LANES    of a vector: 4, 8 or 16
 * VECTORS, ITEM_M  their product is the sums held in registers
 * BLOCK_M  a multiple of ITEM_M
 * PANEL_DEPTH  rows of the panel
 * MASK     the signed integer type as wide as REAL */

#define VECTOR JOIN(REAL, LANES)
#define INDICES JOIN(INDEX, LANES)

typedef union {
  INDICES all;
  INDEX lane[LANES];
} Indices;

typedef union {
  VECTOR all;
  REAL lane[LANES];
} Values;

/* The windows of a vector of pixels. Lanes past the last pixel repeat it. */
typedef struct {
  Indices corner, top, left, output;
  bool adjacent, outputs_adjacent; /* whether they follow one another in x, and in y */
} Windows;

INLINE void find_windows(Windows *windows, INDEX first_pixel, INDEX group, long16 shape,
                         long8 strides) {
  const INDEX last = IMAGES * OUT_HEIGHT * OUT_WIDTH - 1;
  UINDEX image = min(first_pixel, last);
  INDEX column = take(&image, OUT_WIDTH);
  INDEX row = take(&image, OUT_HEIGHT);
  windows->adjacent = windows->outputs_adjacent = true;
#pragma unroll 1
  for (int i = 0; i < LANES; i++) {
    const INDEX stack = image * GROUPS + group;
    const INDEX top = windows->top.lane[i] = row * STRIDE_Y - PAD_TOP;
    const INDEX left = windows->left.lane[i] = column * STRIDE_X - PAD_LEFT;
    windows->corner.lane[i] = X_PLANE(stack, 0) + top * X_ROW + left * X_COLUMN;
    windows->output.lane[i] = Y_PLANE(stack, 0) + row * Y_ROW + column * Y_COLUMN;
    windows->adjacent &= windows->corner.lane[i] == windows->corner.lane[0] + i;
    windows->outputs_adjacent &= windows->output.lane[i] == windows->output.lane[0] + i;
    if (first_pixel + i < last && ++column == OUT_WIDTH) {
      column = 0;
      if (++row == OUT_HEIGHT)
        row = 0, image++;
    }
  }
}

/* Fills one vector of each of the panel's rows, for `count` depths from `first` on. It goes tap by
 * tap, so that the test for the image's edges serves every input channel. */
INLINE void gather(VECTOR *panel, global const REAL *x, const Windows *windows, INDEX first,
                   int count, long16 shape, long8 strides) {
  const INDEX area = FILTER_HEIGHT * FILTER_WIDTH, plane = X_CHANNEL;
  const INDEX last_vector = X_PLANE(IMAGES * GROUPS - 1, IN_CHANNELS - 1) + (HEIGHT - 1) * X_ROW +
                            (WIDTH - 1) * X_COLUMN + 1 - LANES;
  UINDEX channel = first;
  INDEX column = take(&channel, FILTER_WIDTH);
  INDEX row = take(&channel, FILTER_HEIGHT);
  for (int tap = 0; tap < min((INDEX)count, area); tap++) {
    const INDICES rows = windows->top.all + row * DILATION_Y;
    const INDICES columns = windows->left.all + column * DILATION_X;
    const INDICES inside = (rows >= 0) & (rows < HEIGHT) & (columns >= 0) & (columns < WIDTH);
    const JOIN(MASK, LANES) mask = JOIN(convert_, JOIN(MASK, LANES))(inside);
    const INDEX reach = row * DILATION_Y * X_ROW + column * DILATION_X * X_COLUMN;
    const Indices places = {(windows->corner.all + reach) & inside};

    INDEX offset = (INDEX)channel * plane;
    for (INDEX k = tap; k < count; k += area, offset += plane) {
      const INDEX start = windows->corner.lane[0] + reach + offset;
      Values values;
      if (windows->adjacent && start >= 0 && start <= last_vector) {
        values.all = JOIN(vload, LANES)(0, x + start);
      } else {
        UNROLLED(i, LANES) {
          values.lane[i] = (x + offset)[places.lane[i]];
        }
      }
      panel[k * VECTORS] = select((VECTOR)0, values.all, mask);
    }
    if (++column == FILTER_WIDTH) {
      column = 0;
      if (++row == FILTER_HEIGHT)
        row = 0, channel++;
    }
  }
}

INLINE void multiply(VECTOR *totals, global const REAL *const *rows, const VECTOR *panel,
                     int count) {
  VECTOR sum[ITEM_M][VECTORS];
  UNROLLED(i, ITEM_M * VECTORS) {
    sum[i / VECTORS][i % VECTORS] = 0;
  }
#pragma unroll 2
  for (long k = 0; k < count; k++) {
    UNROLLED(m, ITEM_M) {
      UNROLLED(v, VECTORS) {
        sum[m][v] += rows[m][k] * panel[k * VECTORS + v];
      }
    }
  }
  UNROLLED(i, ITEM_M * VECTORS) {
    totals[i] += sum[i / VECTORS][i % VECTORS];
  }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void conv_panel(CONV_PARAMETERS) {
  MOVE_TO_FIRSTS
  const INDEX depth = IN_CHANNELS * FILTER_HEIGHT * FILTER_WIDTH, plane = OUT_HEIGHT * OUT_WIDTH;
  UINDEX rest = get_group_id(0);
  const INDEX first_pixel =
      take(&rest, CEIL_DIV(IMAGES * plane, VECTORS * LANES)) * VECTORS * LANES;
  const INDEX first_channel = take(&rest, CEIL_DIV(OUT_CHANNELS, BLOCK_M)) * BLOCK_M;
  const INDEX group = rest;
  const int channels = min((INDEX)BLOCK_M, OUT_CHANNELS - first_channel);
#define CHANNEL(m) (group * OUT_CHANNELS + first_channel + min(m, channels - 1))

  Windows windows[VECTORS];
  for (int v = 0; v < VECTORS; v++)
    find_windows(windows + v, first_pixel + v * LANES, group, shape, strides);
  VECTOR panel[PANEL_DEPTH * VECTORS], totals[BLOCK_M * VECTORS];
  VECTOR carried[CARRY_EVERY ? BLOCK_M * VECTORS : 1];
  for (int i = 0; CARRY_EVERY && i < channels * VECTORS; i++)
    carried[i] = 0;
  int uncarried = 0;
  for (int m = 0; m < CEIL_DIV(channels, ITEM_M) * ITEM_M; m++) {
    UNROLLED(v, VECTORS) {
      totals[m * VECTORS + v] = BIAS_OF(CHANNEL(m));
    }
  }

  for (INDEX first = 0; first < depth; first += PANEL_DEPTH) {
    const int count = min((INDEX)PANEL_DEPTH, depth - first);
#pragma unroll 1
    for (int v = 0; v < VECTORS; v++)
      gather(panel + v, x, windows + v, first, count, shape, strides);
    for (int m = 0; m < channels; m += ITEM_M) {
      global const REAL *rows[ITEM_M];
      UNROLLED(i, ITEM_M) {
        rows[i] = w + CHANNEL(m + i) * depth + first;
      }
      multiply(totals + m * VECTORS, rows, panel, count);
    }
    if (IS_TIME_TO_CARRY(uncarried))
      for (int i = 0; i < channels * VECTORS; i++)
        CARRY(VECTOR, carried[i], totals[i])
  }
  for (int i = 0; CARRY_EVERY && i < channels * VECTORS; i++)
    totals[i] += carried[i];

  for (int m = 0; m < channels; m++) {
    global REAL *channel = y + (first_channel + m) * Y_CHANNEL;
    UNROLLED(v, VECTORS) {
      const Values values = {RECTIFIED(totals[m * VECTORS + v])};
      const INDEX *places = windows[v].output.lane;
      if (windows[v].outputs_adjacent)
        JOIN(vstore, LANES)(values.all, 0, channel + places[0]);
      else
        for (int i = 0; i < LANES && first_pixel + v * LANES + i < IMAGES * plane; i++)
          channel[places[i]] = values.lane[i];
    }
  }
}
