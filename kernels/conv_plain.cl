/* Any convolution on any device, one output at a time. See conv_common.cl.
 *
 * It serves the shapes and the devices whose limits rule the tiled kernels out. */

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void conv_plain(CONV_PARAMETERS) {
  const UINDEX outputs = IMAGES * GROUPS * OUT_CHANNELS * OUT_HEIGHT * OUT_WIDTH;
  const INDEX area = FILTER_HEIGHT * FILTER_WIDTH;
  for (UINDEX output = get_global_id(0); output < outputs; output += get_global_size(0)) {
    UINDEX rest = output;
    const INDEX left = take(&rest, OUT_WIDTH) * STRIDE_X - PAD_LEFT;
    const INDEX top = take(&rest, OUT_HEIGHT) * STRIDE_Y - PAD_TOP;
    const INDEX channel = rest % (GROUPS * OUT_CHANNELS);
    global const INPUT *plane = x + rest / OUT_CHANNELS * IN_CHANNELS * HEIGHT * WIDTH;
    global const REAL *taps = w + channel * IN_CHANNELS * area;

    REAL sum = 0, part = BIAS_OF(channel);
    for (INDEX c = 0; c < IN_CHANNELS; c++, plane += HEIGHT * WIDTH, taps += area) {
      for (INDEX i = 0; i < FILTER_HEIGHT; i++) {
        const INDEX row = fold(top + i * DILATION_Y, HEIGHT, BORDER);
        for (INDEX j = 0; j < FILTER_WIDTH; j++) {
          const INDEX column = fold(left + j * DILATION_X, WIDTH, BORDER);
          const bool inside = WITHIN(row, HEIGHT) && WITHIN(column, WIDTH);
          const REAL value = inside ? plane[row * WIDTH + column] : outside;
          part += SEPARABLE ? value * TAP(w, j, FILTER_WIDTH) * TAP(column_taps, i, FILTER_HEIGHT)
                            : value * TAP(taps, i * FILTER_WIDTH + j, area);
          CARRY(REAL, sum, part)
        }
      }
    }
    y[output] = TO_OUTPUT(RECTIFIED(sum + part), );
  }
}
