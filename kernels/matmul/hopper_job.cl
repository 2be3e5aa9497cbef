/* The job of hopper.cl, its tiles, and how it lays out local memory.
 *
 * Pixels lie along four axes, of which the first three may have taps, and the last two may be
 * stacks, with weights of their own. A tile is a box of up to TILE_P pixels, and TILE_C channels.
 *
 * Local memory has rings of slots. A slot is rows of 32, 64 or 128 bytes, whose chunks of 16 are
 * swizzled, and has a row for each pixel or channel:
 *
 *   patches  SPAN input channels of the pixels that a box meets, under `patch_taps` of its taps
 *   weights  the same channels for one tap
 *   biases   those of a tile's channels, as floats in one plain slot
 *   panels   PANEL_C of a tile's results, or first of its residual
 *
 * INPUT, OUTPUT, HALVES, EPILOGUE  as in product.cl
 * FORMAT   as in tensor.cl. Split weights come with their rests, as the next tap.
 * TEAMS    1 or 2 teams of four warps multiply
 * BLOCKS   1 or 2 blocks of 16 pixels for each of those warps
 * TILE_C   a multiple of 16, up to 256
 * SLICES   1, 2 or 4 slices of 32 bytes in a row
 * SPANS    1, 2 or 4: a step has so many rows' worth of input channels. A slot of patches or
 * weights then has all its rows for one span, and then for the next. TURNS_W  1 if w has halves,
 * with its channels innermost. A slot then has a row of 64 channels for each input, and then the
 * same for the next 64. PANEL_ROW  the bytes of a panel's row ROOM     the bytes of local memory */

#if !EPILOGUE
#define OPERANDS
#define EACH_ARRAY(DO)
#endif

#define ROW (32 * SLICES)
#define SPAN (ROW / (int)sizeof(INPUT))
#define TILE_P (64 * TEAMS * BLOCKS)
#define WEIGHT_SPAN (PRODUCTS * TILE_C * ROW)
#define WEIGHT_SLOT (SPANS * WEIGHT_SPAN)
#define PANEL_C (PANEL_ROW / (int)sizeof(OUTPUT))
#define PANEL_SLOT (TILE_P * PANEL_ROW)
#define WEIGHT_ROW (TURNS_W ? 128 : ROW)

/* Where a byte of a slot really lies, if rows have that many. */
#define SWIZZLED(address, row) ((address) ^ ((address) >> 3 & ((row)-16)))

/* An array, and the box of it that one copy moves. The first axis has a stride of one element. */
typedef struct {
  ulong strides[4]; /* in bytes */
  uint sizes[5], box[5], steps[5], unused;
} Map;

typedef struct {
  uint count, magic, shift; /* as in walk.cl */
} Divisor;

typedef struct {
  Divisor tiles, box;
  int outputs, stride, pad, dilation;
  int taps;    /* that have a patch each */
  int pitch;   /* from one output to the next, in rows of a patch */
  int weights; /* 1 for a stack, else 0 */
  int bias;    /* its step, in channels */
} BoxAxis;

/* Its offset in local memory, and which barriers it has: two for each slot. */
typedef struct {
  uint start, slots, barriers;
} Ring;

typedef struct {
  FIRST(x)
  FIRST(w)
  FIRST(bias)
  FIRST(extra)
  FIRST(y)
  FIRST(maps)
#if EPILOGUE
  EACH_ARRAY(OPERAND_FIRST)
  Walk walk;
#endif
  Map x_map, w_map, r_map, y_map;
  BoxAxis axes[4];
  Divisor band; /* so many tiles of channels come before the next box */
  Ring patches, weights, biases, panels, residuals;
  uint tiles, groups;
  int channels, blocks, taps, steps;
  uint patch_bytes, patch_span, panel_bytes;
  uint patch_taps, row_taps, tap_bytes, row_bytes; /* the last two lead to the next tap's pixels */
  uint keeps_weights; /* if a work-group's tiles all have the same, and their ring holds them */
  uint has_bias, has_residual, has_relu;
  long bias_step, start, numbers[4]; /* the last two number results, as in epilogue.cl */
} Job;

#define ROLLED(i, count) _Pragma("unroll 1") for (int i = 0; i < (count); i++)
#define EACH_TILE(number, job)                                                                     \
  for (uint number = GROUP_NUMBER; number < (job)->tiles; number += (job)->groups)

/* Takes the lowest digit off a number under 2^31. */
INLINE int take_digit(uint *number, const Divisor *base) {
  const uint quotient = (mul_hi(*number, base->magic) + *number) >> base->shift;
  const int digit = *number - quotient * base->count;
  *number = quotient;
  return digit;
}

/* Gives a tile's first channel, and its first output along each axis. */
INLINE int find_tile(const Job *job, uint number, int corner[4]) {
  const int in_band = take_digit(&number, &job->band);
  UNROLLED(a, 4) {
    corner[a] = take_digit(&number, &job->axes[a].tiles) * job->axes[a].box.count;
  }
  return (in_band + number * job->band.count) * TILE_C;
}

/* How far a pixel is from its box's corner. One past the box stands for one inside it. */
INLINE void find_pixel(const Job *job, uint pixel, int along[4]) {
  UNROLLED(a, 4) {
    along[a] = take_digit(&pixel, &job->axes[a].box);
  }
}

/* Each role goes round a ring with a place of its own. A slot's barriers tell when it has been
 * filled and emptied, and `lap` is the parity of the round. `base` is where local memory starts. */
typedef struct {
  uint slot, lap;
} Place;

#define FILLED(ring, place) (base + 16 * ((ring).barriers + (place).slot))
#define EMPTIED(ring, place) (FILLED(ring, place) + 8)
#define SLOT_OF(ring, place, bytes) (base + (ring).start + (place).slot * (bytes))
#define AWAIT_FILLED(ring, place) await(FILLED(ring, place), (place).lap)
#define AWAIT_EMPTIED(ring, place) await(EMPTIED(ring, place), (place).lap ^ 1)

INLINE void move_on(const Ring *ring, Place *place, bool counts_laps) {
  if (++place->slot == ring->slots)
    place->slot = 0, place->lap ^= counts_laps;
}

#define LANE ((int)get_local_id(0) % 32)

/* A whole warp is done with a slot. */
INLINE void release(uint barrier) {
  SYNC_WARP;
  arrive_if(barrier, LANE == 0);
}

#ifdef HALVES
#define READ(element) JOIN(from_, HALVES)(element)
#else
#define READ(element) (element)
#endif
