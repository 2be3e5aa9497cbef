/* Layers with so few products for each output that a warp keeps its weights in registers: first
 * layers, and narrow groups. They run on NVIDIA's tensor cores, and y has its channels innermost.
 * See matmul/product.cl and tensor_ptx.cl.
 *
 * A work-group makes `band` tiles of pixels, for BLOCKS blocks of channels. It copies the patch of
 * x that a tile reads to local memory, with the channels innermost. Each warp then takes some
 * pixels at a time, for one block.
 *
 * The patch and the weights are counted in units of 8 bytes of input channels. A product is the
 * same in any order of its depths, so a unit can be all that a work-item gives to one instruction
 * for a pixel, and four units make a step. Likewise the weights' columns are in the order that
 * leaves each work-item with whole vectors of results.
 *
 * Weights of zero fill up the last step, and keep apart the groups that share a block. With an
 * input that is not finite they would give NaN, so a sum that is NaN is worked out again.
 *
 * w is [tap][output channel][input channel], with the last filled up to whole units.
 *
 * INPUTS   the input channels of a group
 * GROUPED  1 if each group has as many outputs, and x has its channels innermost. Otherwise there
 *          is one group, and x has any steps.
 * EIGHTS   the output channels of a block, in eights
 * SIDES    eights of pixels that a warp takes at a time: 2 or 4
 * BLOCKS, STEPS
 * PATCH    units of local memory
 * PITCH    and those of a pixel there, which spread a warp's loads over the banks */

#define UNIT (8 / (int)sizeof(INPUT))
#define WIDTH (8 * EIGHTS)
#define PIXEL_UNITS (GROUPED ? WIDTH / UNIT : CEIL_DIV(INPUTS, UNIT))
#define FILTER_UNITS CEIL_DIV(INPUTS, UNIT)
#define TEAMS (GROUP / 32 / BLOCKS)

#ifdef HALVES
#define FOR_MMA(bits) (bits)
#else
#define FOR_MMA to_tf32
#endif

/* The channel in its block of a work-item's result `i`, by its place in a four of work-items. */
#define CHANNEL_OF(i, place) (((i) / LANES * 4 + (place)) * LANES + (i) % LANES)
#define SUM_OF(side, i) sums[(side) / 2][(i) / 2][(side) % 2 * 2 + (i) % 2]

/* An instruction takes the words of two units in turns. With one group, the patch has a plane of
 * first words and one of second words, so that each is loaded to where it is needed. */
#define UNIT_WORDS (GROUPED ? 2 : 1)
#define WORD_AT(window, bytes) ((local const uint *)((local const char *)(window) + (bytes)))
#if GROUPED
#define UNIT_AT(window, bytes) (*(local const uint2 *)WORD_AT(window, bytes))
#else
#define UNIT_AT(window, bytes) (uint2)(WORD_AT(window, bytes)[0], WORD_AT(window, bytes)[PATCH])
#endif

/* A rectangle of pixels, which are numbered by rows. */
typedef struct {
  int width, count, reciprocal;
} Area;

#define ROW_IN(area, pixel) (int)SMALL_QUOTIENT(pixel, area.reciprocal)
#define COLUMN_IN(area, pixel) ((pixel)-ROW_IN(area, pixel) * area.width)

/* Declares where a pixel of the patch is in x. */
#define FIND_SOURCE(pixel)                                                                         \
  const INDEX row = top * DOWN.stride - DOWN.pad + ROW_IN(reach, pixel);                           \
  const INDEX column = left * ACROSS.stride - ACROSS.pad + COLUMN_IN(reach, pixel);                \
  const bool is_inside = WITHIN(row, DOWN.size) & WITHIN(column, ACROSS.size);                     \
  global const INPUT *source = picture + (is_inside ? row * DOWN.x + column * ACROSS.x : 0);

#define CHUNKS (BLOCKS * PIXEL_UNITS / 2)

/* Pixels of the patch that a work-item loads together, with one group. */
#define IN_FLIGHT 10

KERNEL conv_shallow(PRODUCT_PARAMETERS, int tile_width, int tile_height, int tile_reciprocal,
                    int patch_width, int patch_height, int patch_reciprocal, int taps_reciprocal) {
  OPEN_JOB
  local uint patch[2 * PATCH] __attribute__((aligned(16)));
  const Area tile = {tile_width, tile_width * tile_height, tile_reciprocal};
  const Area reach = {patch_width, patch_width * patch_height, patch_reciprocal};
  const Area filter = {ACROSS.taps, ACROSS.taps * DOWN.taps, taps_reciprocal};
  const int id = get_local_id(0), place = id % 4, line = id % 32 / 4, block = id / 32 % BLOCKS;
  UINDEX number = GROUP_NUMBER;
  const INDEX slice = take(&number, CEIL_DIV(ALL_CHANNELS, BLOCKS * WIDTH)) * BLOCKS * WIDTH;
  const bool is_spare = slice + block * WIDTH >= ALL_CHANNELS;
  const INDEX first_channel = is_spare ? slice : slice + block * WIDTH;
  local const uint *own_patch = patch + (GROUPED ? 2 * block * PIXEL_UNITS : 0);

#define TAP_IN_PATCH(tap)                                                                          \
  ((ROW_IN(filter, tap) * (int)DOWN.dilation * reach.width +                                       \
    COLUMN_IN(filter, tap) * (int)ACROSS.dilation) *                                               \
   PITCH)
#define FILTER_AT(tap, channel)                                                                    \
  (w + ((tap)*ALL_CHANNELS + first_channel + (channel)) * FILTER_UNITS * UNIT)

  int offsets[STEPS];
  uint weights[STEPS][EIGHTS][2];
  UNROLLED(step, STEPS) {
    const int unit = 4 * step + place, part = unit % PIXEL_UNITS;
    const int tap = min(unit / PIXEL_UNITS, filter.count - 1);
    offsets[step] = (TAP_IN_PATCH(tap) + part) * 4 * UNIT_WORDS;
    SETTLE_WORD(offsets[step]);
    UNROLLED(eight, EIGHTS) {
      const int channel = CHANNEL_OF(2 * eight + line % 2, line / 2);
      const bool is_own = !GROUPED || part / FILTER_UNITS == channel / INPUTS;
      const int count =
          is_own && tap == unit / PIXEL_UNITS ? INPUTS - part % FILTER_UNITS * UNIT : 0;
      const uint2 loaded = ((global const uint2 *)FILTER_AT(tap, channel))[part % FILTER_UNITS];
      UNROLLED(word, 2) {
        const int kept = count - word * UNIT / 2;
        const uint mask = kept <= 0 ? 0 : kept < UNIT / 2 ? 0xFFFF : ~0;
        weights[step][eight][word] = FOR_MMA((word ? loaded.y : loaded.x) & mask);
        SETTLE_WORD(weights[step][eight][word]);
      }
    }
  }
  float biases[2 * EIGHTS] = {0};
  if (HAS_BIAS)
    UNROLLED(i, 2 * EIGHTS)
      biases[i] = READ(bias[(first_channel + CHANNEL_OF(i, place)) * job.bias_step]);

  for (INDEX turn = 0; turn < job.band; turn++) {
    UINDEX rest = number * job.band + turn;
    const INDEX left = take(&rest, CEIL_DIV(ACROSS.outputs, tile_width)) * tile_width;
    const INDEX top = take(&rest, CEIL_DIV(DOWN.outputs, tile_height)) * tile_height;
    const INDEX image = rest;
    if (image >= job.images.count)
      break;
    barrier(CLK_LOCAL_MEM_FENCE);
#if GROUPED
    const int chunk = id % CHUNKS;
    global const INPUT *picture =
        x + (image * job.images.x + min(slice + 2 * UNIT * chunk, ALL_CHANNELS - 2 * UNIT));
    for (int pixel = id / CHUNKS; id < GROUP / CHUNKS * CHUNKS && pixel < reach.count;
         pixel += GROUP / CHUNKS) {
      FIND_SOURCE(pixel)
      start_copy((local INPUT *)(patch + 2 * pixel * PITCH + 4 * chunk), source, 2 * UNIT,
                 is_inside);
    }
    COMMIT_COPIES;
    WAIT_FOR_COPIES(0);
#else
    global const INPUT *picture = x + image * job.images.x;
    for (int first = id; first < reach.count; first += IN_FLIGHT * GROUP) {
      uint loaded[IN_FLIGHT][4] = {{0}};
      UNROLLED(i, IN_FLIGHT) {
        FIND_SOURCE(min(first + i * GROUP, reach.count - 1))
        UNROLLED(input, INPUTS)
          loaded[i][input] = fetch_element(source + input * job.inputs.x, is_inside);
      }
      UNROLLED(i, IN_FLIGHT) {
        const uint *own = loaded[i];
        UNROLLED(word, 2 * PIXEL_UNITS) {
          if (first + i * GROUP < reach.count)
            patch[(first + i * GROUP) * PITCH + word / 2 + word % 2 * PATCH] =
                UNIT == 4 ? pair_halves(own[2 * word], own[2 * word + 1]) : FOR_MMA(own[word]);
        }
      }
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    const int pixels = min((INDEX)tile_height, DOWN.outputs - top) * tile_width;
    for (int first = 0; first < pixels; first += 8 * SIDES * TEAMS) {
      const int first_pixel = first + id / 32 / BLOCKS * 8 * SIDES + line;
      local const uint *windows[SIDES];
      int rows[SIDES], columns[SIDES];
      float sums[SIDES / 2][EIGHTS][4];
      UNROLLED(side, SIDES) {
        const int pixel = min(first_pixel + 8 * side, pixels - 1);
        rows[side] = ROW_IN(tile, pixel), columns[side] = pixel - rows[side] * tile_width;
        windows[side] = own_patch + (rows[side] * (int)DOWN.stride * reach.width +
                                     columns[side] * (int)ACROSS.stride) *
                                        PITCH * UNIT_WORDS;
        UNROLLED(i, 2 * EIGHTS)
          SUM_OF(side, i) = biases[i];
      }
      UNROLLED(step, STEPS) {
        UNROLLED(pair, SIDES / 2) {
          const uint2 upper = UNIT_AT(windows[2 * pair], offsets[step]);
          const uint2 lower = UNIT_AT(windows[2 * pair + 1], offsets[step]);
          uint inputs[4] = {upper.x, lower.x, upper.y, lower.y};
          UNROLLED(i, GROUPED ? 4 : 0)
            inputs[i] = FOR_MMA(inputs[i]);
          UNROLLED(eight, EIGHTS)
            mma(sums[pair][eight], inputs, weights[step][eight], FORMAT);
        }
      }

#define IS_WANTED(side) (first_pixel + 8 * (side) < pixels && column < ACROSS.outputs && !is_spare)
#define OFFSET_IN(array)                                                                           \
  (image * job.images.array + row * DOWN.array + column * ACROSS.array + first_channel + channel)
      float total = 0;
      UNROLLED(i, SIDES * 2 * EIGHTS)
        total += SUM_OF(i % SIDES, i / SIDES);
      UNROLLED(side, SIDES) {
        const INDEX row = top + rows[side], column = left + columns[side];
        if (!IS_WANTED(side) || total != total)
          continue;
        UNROLLED(vector, 2 * EIGHTS / LANES) {
          const int channel = CHANNEL_OF(vector * LANES, place);
          Values values;
          UNROLLED(lane, LANES)
            values.lane[lane] = SUM_OF(side, vector * LANES + lane);
          PUT_PIXEL(y + OFFSET_IN(y), values, OFFSET_IN(r))
        }
      }
#pragma unroll 1
      for (int i = 0; total != total && i < SIDES * 2 * EIGHTS; i++) {
        const int pixel = first_pixel + 8 * (i % SIDES);
        const INDEX row = top + ROW_IN(tile, pixel), column = left + COLUMN_IN(tile, pixel);
        if (!IS_WANTED(i % SIDES))
          continue;
        const int channel = CHANNEL_OF(i / SIDES, place);
        const INDEX plane =
            image * job.images.x + (GROUPED ? (first_channel + channel) / INPUTS * INPUTS : 0);
        float sum = BIAS_OF(first_channel + channel);
#pragma unroll 1
        for (int k = 0; k < filter.count * INPUTS && sum == sum; k++) {
          const INDEX down =
              row * DOWN.stride - DOWN.pad + ROW_IN(filter, k / INPUTS) * DOWN.dilation;
          const INDEX across =
              column * ACROSS.stride - ACROSS.pad + COLUMN_IN(filter, k / INPUTS) * ACROSS.dilation;
          const INDEX at = plane + k % INPUTS * job.inputs.x + down * DOWN.x + across * ACROSS.x;
          const bool is_inside = WITHIN(down, DOWN.size) && WITHIN(across, ACROSS.size);
          sum += (is_inside ? READ(x[at]) : 0) * READ(FILTER_AT(k / INPUTS, channel)[k % INPUTS]);
        }
        PUT_ONE(y[OFFSET_IN(y)], sum, OFFSET_IN(r))
      }
    }
  }
}
