/* A layer with up to 4 output channels, from halves with their channels last, on NVIDIA's tensor
 * cores: the last layer of a network that makes a picture. See planes.cl.
 *
 * A warp reads rows of 16 pixels straight into the operands of MULTIPLY_ADD, 32 input channels at a
 * time. Each four work-items have two neighbouring pixels, and each of the four has 8 of the input
 * channels. The weights wait in local memory. Their columns are the taps across of each output
 * channel, so that each pixel is loaded just once for them all. The sums for those taps are then
 * shifted and added, which leaves 14 outputs. A warp makes ITEM_Y rows of them. With one axis, the
 * rows are stretches of it that follow one another.
 *
 * ITEM_Y
 * FILTER_WIDTH, FILTER_HEIGHT  the width is at most 3; strides and dilations are 1
 * WEIGHT_ROOM                  vectors of 8 weights that local memory holds
 *
 * thin_mma.cl comes before this file. */

#define AREA (FILTER_WIDTH * FILTER_HEIGHT)
#define WARP_X (FILTER_WIDTH > 1 ? 14 : 16)
#define TILE_X (GROUP / 32 * WARP_X)

/* An instruction takes two taps of each output channel. */
#define TAP_PAIRS CEIL_DIV(FILTER_WIDTH, 2)

#define COLUMN(row, pixel) (column + (AXES > 1 ? 0 : (row)*TILE_X) + (pixel))
#define ROW(row) (AXES > 1 ? first_row + (row) : 0)

/* Eight input channels of the nearest pixel that x has. */
#define PIXEL_AT(row, pixel, vector)                                                               \
  (x + (origin.x + clamp(ROW(row) - PAD_TOP, (INDEX)0, HEIGHT - 1) * X_ROW +                       \
        clamp(COLUMN(row, pixel) - PAD_LEFT, (INDEX)0, WIDTH - 1) * X_COLUMN + 8 * (vector)))

/* A row's sum for a tap across and one of the work-item's pixels. */
#define SUM_OF(row, tap, pixel)                                                                    \
  (tap < FILTER_WIDTH ? sums[row][tap / 2 % TAP_PAIRS][2 * pixel + tap % 2] : 0)

PRODUCT_KERNEL(thin) {
  local uint4 filters[WEIGHT_ROOM]; /* [tap][channel][input / 8] */
  DECLARE_ENGINE
  OPEN_JOB
  const int id = get_local_id(0), quarter = id % 4, eighth = id % 32 / 4;
  const int vectors = IN_CHANNELS / 8, channels = OUT_CHANNELS;
  UINDEX rest = GROUP_NUMBER;
  const INDEX length = AXES > 1 ? TILE_X : ITEM_Y * TILE_X;
  const INDEX column =
      take(&rest, CEIL_DIV(OUT_WIDTH, length)) * length + id / 32 * WARP_X + 2 * eighth;
  const INDEX first_row = take(&rest, CEIL_DIV(OUT_HEIGHT, ITEM_Y)) * ITEM_Y;
  Origin origin;
  enter_plane(&job, &origin, rest);

  /* A warp has too few loads in flight to keep memory busy, so it asks for all of its pixels now.
   */
  for (int vector = quarter / 2 * 8; vector < vectors; vector += 16) {
    UNROLLED(row, ITEM_Y + FILTER_HEIGHT - 1) {
      PREFETCH(PIXEL_AT(row, quarter % 2, vector));
    }
  }
  for (UINDEX i = id; i < channels * IN_CHANNELS; i += GROUP) {
    UINDEX channel = i;
    const INDEX input = take(&channel, IN_CHANNELS);
    UNROLLED(tap, AREA) {
      ((local WEIGHT *)filters)[tap * channels * IN_CHANNELS + i] = FILTER_OF(
          (INDEX)channel, input)[tap / FILTER_WIDTH * W_ROW + tap % FILTER_WIDTH * W_COLUMN];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float own_bias = BIAS_OF(origin.bias + min(quarter, channels - 1));

  float sums[ITEM_Y][TAP_PAIRS][4] = {{{0}}};
#pragma unroll 1
  for (int first = 0; first < vectors; first += 4) {
    /* NVIDIA finishes a load under a condition before it starts the next. So what lies outside x is
     * loaded from its edge, and then masked. */
    const uint present = first + quarter < vectors ? ~0u : 0;
    const int vector = min(first + quarter, vectors - 1);
    uint4 pixels[ITEM_Y + FILTER_HEIGHT - 1][2], weights[FILTER_HEIGHT][TAP_PAIRS];
#define EACH_PIXEL(row, i)                                                                         \
  UNROLLED(row, ITEM_Y + FILTER_HEIGHT - 1)                                                        \
    UNROLLED(i, 2)
    EACH_PIXEL(row, i) {
      pixels[row][i] = *(global const uint4 *)PIXEL_AT(row, i, vector);
    }
    UNROLLED(n, FILTER_HEIGHT * TAP_PAIRS) {
      const int down = n / TAP_PAIRS,
                across = min(n % TAP_PAIRS * 2 + eighth % 2, FILTER_WIDTH - 1);
      const int filter = (down * FILTER_WIDTH + across) * channels + min(eighth / 2, channels - 1);
      weights[down][n % TAP_PAIRS] = filters[filter * vectors + vector] & present;
    }
    EACH_PIXEL(row, i) {
      pixels[row][i] &=
          WITHIN(ROW(row) - PAD_TOP, HEIGHT) && WITHIN(COLUMN(row, i) - PAD_LEFT, WIDTH) ? present
                                                                                         : 0;
    }
    UNROLLED(n, FILTER_HEIGHT * TAP_PAIRS) {
      const int down = n / TAP_PAIRS, pair = n % TAP_PAIRS;
      UNROLLED(row, ITEM_Y) {
        MULTIPLY_ADD(sums[row][pair], pixels[row + down], weights[down][pair])
      }
    }
  }

  UNROLLED(row, ITEM_Y) {
    float made[] = {SUM_OF(row, 2, 0), SUM_OF(row, 1, 0) + SUM_OF(row, 2, 1)};
    UNROLLED(i, FILTER_WIDTH > 1 ? 2 : 0) {
      FROM_NEXT_PIXELS(made[i])
    }
    made[0] += SUM_OF(row, 0, 0) + SUM_OF(row, 1, 1), made[1] += SUM_OF(row, 0, 1);
    UNROLLED(i, 2) {
      if (quarter < channels && 2 * eighth < WARP_X && COLUMN(row, i) < OUT_WIDTH &&
          ROW(row) < OUT_HEIGHT)
        PUT_ONE(y[OUTPUT_AT(y, quarter, ROW(row), COLUMN(row, i))], made[i] + own_bias,
                OUTPUT_AT(r, quarter, ROW(row), COLUMN(row, i)))
    }
  }
}
