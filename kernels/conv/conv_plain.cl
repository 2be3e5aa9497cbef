/* Any convolution on any device, one output at a time. See conv_common.cl.
 *
 * It serves the shapes and the devices whose limits rule the tiled kernels out. */

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void conv_plain(CONV_PARAMETERS) {
  MOVE_TO_FIRSTS
  const UINDEX outputs = IMAGES * GROUPS * OUT_CHANNELS * OUT_HEIGHT * OUT_WIDTH;
  const INDEX area = FILTER_HEIGHT * FILTER_WIDTH;
  for (UINDEX output = get_global_id(0); output < outputs; output += get_global_size(0)) {
    UINDEX rest = output;
    const INDEX out_column = take(&rest, OUT_WIDTH), left = out_column * STRIDE_X - PAD_LEFT;
    const INDEX out_row = take(&rest, OUT_HEIGHT), top = out_row * STRIDE_Y - PAD_TOP;
    const INDEX channel = rest % (GROUPS * OUT_CHANNELS);
    global const INPUT *plane = x + X_PLANE(rest / OUT_CHANNELS, 0);
    global const REAL *taps = w + channel * IN_CHANNELS * area;

    REAL sum = 0, part = BIAS_OF(channel);
    for (INDEX c = 0; c < IN_CHANNELS; c++, plane += X_CHANNEL, taps += area) {
      for (INDEX i = 0; i < FILTER_HEIGHT; i++) {
        const INDEX row = fold(top + i * DILATION_Y, HEIGHT, BORDER);
        for (INDEX j = 0; j < FILTER_WIDTH; j++) {
          const INDEX column = fold(left + j * DILATION_X, WIDTH, BORDER);
          const bool inside = WITHIN(row, HEIGHT) && WITHIN(column, WIDTH);
          const REAL value = inside ? plane[row * X_ROW + column * X_COLUMN] : outside;
          part += SEPARABLE ? value * TAP(w, j, FILTER_WIDTH) * TAP(column_taps, i, FILTER_HEIGHT)
                            : value * TAP(taps, i * FILTER_WIDTH + j, area);
          CARRY(REAL, sum, part)
        }
      }
    }
    y[Y_PLANE(rest / OUT_CHANNELS, rest % OUT_CHANNELS) + out_row * Y_ROW + out_column * Y_COLUMN] =
        TO_OUTPUT(RECTIFIED(sum + part), );
  }
}
