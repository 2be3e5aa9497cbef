/* A layer with up to 8 output channels, from halves with their channels last, on NVIDIA's tensor
 * cores: the last layer of a network that makes a picture. See planes.cl.
 *
 * A warp makes 16 columns, ITEM_Y rows at a time and `band` times. A work-group's warps stand side
 * by side. They read x straight into the operands of MULTIPLY_ADD, 32 input channels at a time, and
 * leave sharing to the cache. Each four work-items have two neighbouring pixels, and one output
 * channel of the weights, which wait in local memory. Each of the four has 8 of the input channels.
 *
 * ITEM_Y
 * FILTER_WIDTH, FILTER_HEIGHT  strides and dilations are 1
 * WEIGHT_ROOM                  vectors of 8 weights that local memory holds
 *
 * thin_mma.cl comes before this file. */

#define AREA (FILTER_WIDTH * FILTER_HEIGHT)
#define TILE_X (GROUP / 2)

/* Adds the products of 32 input channels. NVIDIA finishes a load under a condition before it starts
 * the next, so what lies outside x is loaded from its edge, and then masked. */
#define ADD_CHUNK(vector)                                                                          \
  const uint present = vector < vectors ? ~0u : 0, own_vector = min(vector, vectors - 1);          \
  uint4 weights[AREA];                                                                             \
  UNROLLED(tap, AREA) {                                                                            \
    weights[tap] = filters[(tap * OUT_CHANNELS + own_channel) * vectors + own_vector] & present;   \
  }                                                                                                \
  UNROLLED(row, ITEM_Y + FILTER_HEIGHT - 1) {                                                      \
    const INDEX from = first_row + row - PAD_TOP, inside = clamp(from, (INDEX)0, HEIGHT - 1);      \
    uint4 pixels[FILTER_WIDTH + 1];                                                                \
    UNROLLED(i, FILTER_WIDTH + 1) {                                                                \
      pixels[i] =                                                                                  \
          *(global const uint4 *)(x + (columns[i] + inside * X_ROW + 8 * (INDEX)own_vector)) &     \
          (from == inside ? masks[i] & present : 0);                                               \
    }                                                                                              \
    UNROLLED(n, AREA) {                                                                            \
      const int down = n % FILTER_HEIGHT, across = n / FILTER_HEIGHT;                              \
      if (row >= down && row - down < ITEM_Y)                                                      \
        MULTIPLY_ADD(sums[row - down], (pixels + across), weights[down * FILTER_WIDTH + across])   \
    }                                                                                              \
  }

/* A warp has too few loads in flight to keep memory busy, so it asks for its next rows early. */
#define PREFETCH_ROWS(first, count)                                                                \
  for (int vector = id % 32 / 16 * 8; vector < vectors; vector += 16) {                            \
    const INDEX from = clamp(column - 2 * eighth + id % 16, (INDEX)0, WIDTH - 1);                  \
    UNROLLED(row, count) {                                                                         \
      const INDEX inside = clamp((first) + row - PAD_TOP, (INDEX)0, HEIGHT - 1);                   \
      PREFETCH(x + (origin.x + inside * X_ROW + from * X_COLUMN + 8 * vector));                    \
    }                                                                                              \
  }

PRODUCT_KERNEL(thin) {
  local uint4 filters[WEIGHT_ROOM]; /* [tap][channel][input / 8] */
  DECLARE_ENGINE
  OPEN_JOB
  const int id = get_local_id(0), quarter = id % 4, eighth = id % 32 / 4;
  const int vectors = IN_CHANNELS / 8, own_channel = min((INDEX)eighth, OUT_CHANNELS - 1);
  UINDEX rest = GROUP_NUMBER;
  const INDEX column = take(&rest, CEIL_DIV(OUT_WIDTH, TILE_X)) * TILE_X + id / 4 * 2;
  const INDEX band_rows = job.band * ITEM_Y;
  const INDEX band_start = take(&rest, CEIL_DIV(OUT_HEIGHT, band_rows)) * band_rows;
  Origin origin;
  enter_plane(&job, &origin, rest);
  PREFETCH_ROWS(band_start, ITEM_Y + FILTER_HEIGHT - 1)

  for (UINDEX i = id; i < OUT_CHANNELS * IN_CHANNELS; i += GROUP) {
    UINDEX channel = i;
    const INDEX input = take(&channel, IN_CHANNELS);
    UNROLLED(tap, AREA) {
      ((local WEIGHT *)filters)[tap * OUT_CHANNELS * IN_CHANNELS + i] = FILTER_OF(
          (INDEX)channel, input)[tap / FILTER_WIDTH * W_ROW + tap % FILTER_WIDTH * W_COLUMN];
    }
  }
  INDEX columns[FILTER_WIDTH + 1];
  uint masks[FILTER_WIDTH + 1];
  UNROLLED(i, FILTER_WIDTH + 1) {
    const INDEX from = column + i - PAD_LEFT, inside = clamp(from, (INDEX)0, WIDTH - 1);
    columns[i] = origin.x + inside * X_COLUMN, masks[i] = from == inside ? ~0u : 0;
  }
  float biases[2];
  UNROLLED(i, 2) {
    biases[i] = BIAS_OF(origin.bias + min((INDEX)(2 * quarter + i), OUT_CHANNELS - 1));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const INDEX band_end = min(band_start + band_rows, OUT_HEIGHT);
  for (INDEX first_row = band_start; first_row < band_end; first_row += ITEM_Y) {
    if (first_row + ITEM_Y < band_end)
      PREFETCH_ROWS(first_row + ITEM_Y + FILTER_HEIGHT - 1, ITEM_Y)
    float sums[ITEM_Y][4] = {{0}};
#pragma unroll 1
    for (int first = 0; first < vectors; first += 4) {
      const int vector = first + quarter;
      ADD_CHUNK(vector)
    }
    UNROLLED(i, 4) {
      const INDEX channel = 2 * quarter + i % 2, own = column + i / 2;
      if (channel >= OUT_CHANNELS || own >= OUT_WIDTH)
        continue;
      UNROLLED(row, ITEM_Y) {
        if (first_row + row < OUT_HEIGHT)
          PUT_ONE(y[OUTPUT_AT(y, channel, first_row + row, own)], sums[row][i] + biases[i % 2],
                  OUTPUT_AT(r, channel, first_row + row, own))
      }
    }
  }
}
