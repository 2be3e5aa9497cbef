/* Running sums of long rows in one launch, where the terms and the sums both lie side by side. See
 * chain.cl.
 *
 * In a tile, a warp has ITEMS stretches of 32 vectors.
 *
 * LANES, ITEMS
 * NAME  of the kernel */

#define STRETCH (32 * LANES)

/* Where a work-item's first vector is in a tile, and how many elements its row has from there. */
#define FIND_VECTORS(name)                                                                         \
  INDEX places[ARRAYS] = {0};                                                                      \
  LOCATE(job.kept, name##_row, places)                                                             \
  const INDEX first = ((INDEX)name##_tile * WARPS + warp) * (ITEMS * STRETCH) + lane * LANES;      \
  const INDEX rest = job.along.count - first;                                                      \
  const bool is_full = name##_tile + 1 < job.tiles;

#define DECLARE(slot, type, name) type loaded[ITEMS][LANES];
#define LOAD(slot, type, name)                                                                     \
  global const type *terms = name + places[slot] + first;                                          \
  if (is_full) {                                                                                   \
    UNROLLED(item, ITEMS) {                                                                        \
      LANES_OF(type) vector;                                                                       \
      vector.all = *(global const WHOLE(type) *)(terms + item * STRETCH);                          \
      UNROLLED(each, LANES)                                                                        \
        loaded[item][each] = vector.lane[each];                                                    \
    }                                                                                              \
  } else {                                                                                         \
    UNROLLED(item, ITEMS)                                                                          \
      UNROLLED(each, LANES)                                                                        \
        loaded[item][each] = item * STRETCH + each < rest ? terms[item * STRETCH + each] : 0;      \
  }
#define LOADED(slot, name) loaded[item][each]

KERNEL NAME(CHAIN_PARAMETERS) {
  OPEN_CHAIN
  EACH_ARRAY(DECLARE)
  FIND_VECTORS(own)
  if (has_own) {
    EACH_ARRAY(LOAD)
  }
  Total ahead_sum = total_of(0);
  if (has_ahead) {
    EACH_ARRAY(DECLARE)
    FIND_VECTORS(ahead)
    EACH_ARRAY(LOAD)
    UNROLLED(item, ITEMS) {
      Total sum;
      UNROLLED(each, LANES)
        sum = each > 0 ? TOTAL_PLUS(sum, total_of(VALUE(LOADED))) : total_of(VALUE(LOADED));
      ADD(ahead_sum, sum);
    }
  }
  CHAIN(ahead_sum, carried)

  results += places[0] + first;
  UNROLLED(item, ITEMS) {
    Total sums[LANES];
    UNROLLED(each, LANES)
      sums[each] =
          each > 0 ? TOTAL_PLUS(sums[each - 1], total_of(VALUE(LOADED))) : total_of(VALUE(LOADED));
    Total through = sums[LANES - 1];
    SCAN_WARP(Total, through, TOTAL_PLUS)
    SHUFFLE(Total, through, lane - 1) /* which gives lane 0 the sum of all */
    const Total start = lane > 0 ? TOTAL_PLUS(carried, through) : carried;
    SHUFFLE(Total, through, 0)
    ADD(carried, through);
    LANES_OF(STORED) made;
    UNROLLED(each, LANES) {
      const Total sum = TOTAL_PLUS(start, sums[each]);
      made.lane[each] = PACKED(VALUE_OF(sum));
    }
    if (is_full) {
      STORE_LANES(made, item * STRETCH)
    } else {
      UNROLLED(each, LANES)
        if (item * STRETCH + each < rest)
          results[item * STRETCH + each] = made.lane[each];
    }
  }
}
