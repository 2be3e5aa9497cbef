/* How a GPU loads x for channelwise.cl. No load is under a condition, so many are in flight
 * together: a place outside x reads one inside, and a mask then makes that zero.
 *
 * ELEMENTS     the type of one load
 * WORDS, WORD  the same as integers, and one of those */

typedef union {
  ELEMENTS all;
  INPUT lane[LANE_GROUPS * INPUTS];
} Loaded;

/* The row's offset is added in bytes, which leaves one instruction for each column's. */
#define MOVED(pointer, type, elements)                                                             \
  ((global type *)((global char *)(pointer) + (long)(elements) * (long)sizeof(type)))
#define LOAD_WORDS(plane, row, column) *(global const WORDS *)(MOVED(plane, INPUT, row) + (column))

#define MASKED(words, mask) ((words) & (WORD)(mask))

INLINE Loaded elements_of(WORDS words) {
  const Loaded loaded = {JOIN(as_, ELEMENTS)(words)};
  return loaded;
}

#define ALIGNED_VECTOR(from) *(global const VECTOR *)(from)

/* Where `count` places lie that are a dilation apart. Outside x, the offset and the mask are 0. */
#define FIND_PLACES(offsets, masks, count, axis, first, is_inside)                                 \
  INDEX offsets[count];                                                                            \
  int masks[count];                                                                                \
  UNROLLED(i, count) {                                                                             \
    const INDEX place = (first) + i * axis.dilation;                                               \
    masks[i] = -(WITHIN(place, axis.size) & (is_inside));                                          \
    offsets[i] = place * axis.x & masks[i];                                                        \
  }

/* Declares a work-item's vector and tile, and moves x to its inputs. Neighbouring work-items have
 * the `band` vectors of a pixel, and then the next tiles, whose edges they find in the cache. */
#define FIND_TILE(height)                                                                          \
  UINDEX rest = ITEM_NUMBER;                                                                       \
  const INDEX vector = take(&rest, job.band);                                                      \
  const INDEX left = first_output(&ACROSS, ITEM_X, take(&rest, count_tiles(&ACROSS, ITEM_X)));     \
  INDEX top = first_output(&DOWN, height, take(&rest, count_tiles(&DOWN, height)));                \
  const INDEX layer = AXES > 2 ? take(&rest, LAYERS.outputs) : 0;                                  \
  const INDEX image = rest;                                                                        \
  if (image >= job.images.count)                                                                   \
    return;                                                                                        \
  const INDEX channel = vector * LANES;                                                            \
  const INDEX group = LANE_GROUPS > 1 ? vector * LANE_GROUPS : channel / job.channels.count;       \
  x = MOVED(x, INPUT, image * job.images.x + group * job.groups.x);                                \
  const VECTOR biases = HAS_BIAS ? gather_biases(bias, channel, job.bias_step) : (VECTOR)0;

#if EPILOGUE
#define PUT_FINISHED(to, i) PUT_PIXEL(to, finished[i], OFFSET_OF(r, i) + channel)
#else
#define PUT_FINISHED(to, i) write_lanes(to, &finished[i]);
#endif

#define STORE_SUMS                                                                                 \
  FINISH_SUMS                                                                                      \
  UNROLLED(i, PIXELS) {                                                                            \
    if (IS_OUTPUT(i)) {                                                                            \
      PUT_FINISHED(y + (OFFSET_OF(y, i) + channel), i)                                             \
    }                                                                                              \
  }
