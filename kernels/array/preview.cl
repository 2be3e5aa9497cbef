/* Shrinks an array to a picture. `x` is [channel][row][column] with those `strides`, and
 * `picture` is [3][rows][columns] of red, green and blue. One work-item makes one pixel, as the
 * mean of at most 8 by 8 samples. Transparent parts are laid over grey.
 *
 * T     the type that holds an element, of which UNPACKED gives the value
 * REAL  float or double */

/* Not of float3: NVIDIA's compiler indexes an array of those wrongly. */
constant float STOPS[5][3] = {
    {10, 10, 50}, {90, 25, 125}, {195, 60, 90}, {245, 145, 35}, {250, 245, 170}};

/* From dark blue through purple and orange to pale yellow, ever lighter. */
static float3 heat(float level) {
  const int below = min((int)(level * 4), 3);
  return mix(vload3(0, STOPS[below]), vload3(0, STOPS[below + 1]), level * 4 - below);
}

typedef struct {
  FIRST(x)
  FIRST(picture)
} Job;

/* `size` is the channels, height and width of x, and whether one channel is a heat map. */
KERNEL preview(Job job, global const T *x, long4 strides, long4 size, REAL low, REAL high,
               global uchar *picture, long rows, long columns) {
  MOVE_TO_FIRST(x)
  const long pixel = ITEM_NUMBER, channels = size.s0, height = size.s1, width = size.s2;
  if (pixel >= rows * columns)
    return;
  const long down = clamp(height / rows, 1L, 8L), across = clamp(width / columns, 1L, 8L);
  float level[4] = {0};
  for (long channel = 0; channel < channels; channel++) {
    for (long i = 0; i < down * across; i++) {
      const long row = (pixel / columns * down + i / across) * height / (rows * down);
      const long column = (pixel % columns * across + i % across) * width / (columns * across);
      const REAL value = UNPACKED(x[channel * strides.s0 + row * strides.s1 + column * strides.s2]);
      const REAL share = high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : value - value;
      level[channel] += isnan(value)   ? NAN
                        : isinf(value) ? value > 0
                                       : clamp(share, (REAL)0, (REAL)1);
    }
    level[channel] /= down * across;
  }

  const float3 grey = 128;
  float3 colour = 255 * (channels < 3 ? (float3)level[0] : (float3)(level[0], level[1], level[2]));
  if (any(isnan(colour)))
    colour = grey;
  else if (size.s3)
    colour = heat(level[0]);
  else if (channels % 2 == 0)
    colour = mix(grey, colour, level[channels - 1]);
  const uchar3 bytes = convert_uchar3_sat_rte(colour);
  picture[pixel] = bytes.x;
  picture[rows * columns + pixel] = bytes.y;
  picture[2 * rows * columns + pixel] = bytes.z;
}
