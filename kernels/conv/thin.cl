/* A layer with up to 4 output channels, from halves with their channels last, on NVIDIA's tensor
 * cores: the last layer of a network that makes a picture. See planes.cl.
 *
 * A warp reads rows of 16 pixels straight into the operands of MULTIPLY_ADD, 32 input channels at a
 * time. Each four work-items have two neighbouring pixels, and each of the four has 8 of the input
 * channels. The weights wait in local memory. Their columns are the taps across of each output
 * channel, so that each pixel is loaded just once for them all. The sums for those taps are then
 * shifted and added, which gives 14 outputs. A warp makes ITEM_Y rows of them, `band` times.
 *
 * ITEM_Y
 * FILTER_WIDTH, FILTER_HEIGHT  the width is at most 3; strides and dilations are 1
 * WEIGHT_ROOM                  vectors of 8 weights that local memory holds
 *
 * thin_mma.cl comes before this file. */

#define AREA (FILTER_WIDTH * FILTER_HEIGHT)
#define WARP_X 14
#define TILE_X (GROUP / 32 * WARP_X)

/* An instruction takes two taps of each output channel. */
#define TAP_PAIRS CEIL_DIV(FILTER_WIDTH, 2)

/* Adds the products of 32 input channels. NVIDIA finishes a load under a condition before it starts
 * the next, so what lies outside x is loaded from its edge, and then masked. */
#define ADD_CHUNK(vector)                                                                          \
  const uint present = vector < vectors ? ~0u : 0;                                                 \
  const int own_vector = min(vector, vectors - 1);                                                 \
  uint4 weights[FILTER_HEIGHT][TAP_PAIRS];                                                         \
  UNROLLED(n, FILTER_HEIGHT * TAP_PAIRS) {                                                         \
    const int down = n / TAP_PAIRS,                                                                \
              across = min(n % TAP_PAIRS * 2 + eighth % 2, FILTER_WIDTH - 1);                      \
    const int filter = (down * FILTER_WIDTH + across) * channels + min(eighth / 2, channels - 1);  \
    weights[down][n % TAP_PAIRS] = filters[filter * vectors + own_vector] & present;               \
  }                                                                                                \
  UNROLLED(row, ITEM_Y + FILTER_HEIGHT - 1) {                                                      \
    const INDEX from = first_row + row - PAD_TOP, inside = clamp(from, (INDEX)0, HEIGHT - 1);      \
    uint4 pixels[2];                                                                               \
    UNROLLED(i, 2) {                                                                               \
      pixels[i] = *(global const uint4 *)(x + (columns[i] + inside * X_ROW + 8 * own_vector)) &    \
                  (from == inside ? masks[i] & present : 0);                                       \
    }                                                                                              \
    UNROLLED(n, FILTER_HEIGHT * TAP_PAIRS) {                                                       \
      const int down = n / TAP_PAIRS, pair = n % TAP_PAIRS;                                        \
      if (row >= down && row - down < ITEM_Y)                                                      \
        MULTIPLY_ADD(sums[row - down][pair], pixels, weights[down][pair])                          \
    }                                                                                              \
  }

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
  const INDEX column =
      take(&rest, CEIL_DIV(OUT_WIDTH, TILE_X)) * TILE_X + id / 32 * WARP_X + 2 * eighth;
  const INDEX band_rows = job.band * ITEM_Y;
  const INDEX band_start = take(&rest, CEIL_DIV(OUT_HEIGHT, band_rows)) * band_rows;
  Origin origin;
  enter_plane(&job, &origin, rest);

  for (UINDEX i = id; i < channels * IN_CHANNELS; i += GROUP) {
    UINDEX channel = i;
    const INDEX input = take(&channel, IN_CHANNELS);
    UNROLLED(tap, AREA) {
      ((local WEIGHT *)filters)[tap * channels * IN_CHANNELS + i] = FILTER_OF(
          (INDEX)channel, input)[tap / FILTER_WIDTH * W_ROW + tap % FILTER_WIDTH * W_COLUMN];
    }
  }
  INDEX columns[2];
  uint masks[2];
  UNROLLED(i, 2) {
    const INDEX from = column + i - PAD_LEFT, inside = clamp(from, (INDEX)0, WIDTH - 1);
    columns[i] = origin.x + inside * X_COLUMN, masks[i] = from == inside ? ~0u : 0;
  }
  const float own_bias = BIAS_OF(origin.bias + min(quarter, channels - 1));
  barrier(CLK_LOCAL_MEM_FENCE);

  const INDEX band_end = min(band_start + band_rows, OUT_HEIGHT);
  for (INDEX first_row = band_start; first_row < band_end; first_row += ITEM_Y) {
    float sums[ITEM_Y][TAP_PAIRS][4] = {{{0}}};
#pragma unroll 1
    for (int first = 0; first < vectors; first += 4) {
      const int vector = first + quarter;
      ADD_CHUNK(vector)
    }
    UNROLLED(row, ITEM_Y) {
      float made[] = {SUM_OF(row, 2, 0), SUM_OF(row, 1, 0) + SUM_OF(row, 2, 1)};
      FROM_NEXT_PIXELS(made[0])
      FROM_NEXT_PIXELS(made[1])
      made[0] += SUM_OF(row, 0, 0) + SUM_OF(row, 1, 1), made[1] += SUM_OF(row, 0, 1);
      UNROLLED(i, 2) {
        if (quarter < channels && 2 * eighth < WARP_X && column + i < OUT_WIDTH &&
            first_row + row < OUT_HEIGHT)
          PUT_ONE(y[OUTPUT_AT(y, quarter, first_row + row, column + i)], made[i] + own_bias,
                  OUTPUT_AT(r, quarter, first_row + row, column + i))
      }
    }
  }
}
