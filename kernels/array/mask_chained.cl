/* What scan.cl does with a mask, in one launch. See chain.cl.
 *
 * A warp has ITEMS stretches of 32 elements, and each of its lanes keeps a bit for each.
 *
 * USE    SELECT, PLACE or NUMBER
 * FLAT   1 if all the arrays are contiguous
 * ITEMS  up to 32
 * NAME   of the kernel */

#define SELECT 1
#define PLACE 2
#define NUMBER 3

#define FIND(walk, number, places)                                                                 \
  INDEX places[ARRAYS] = {0};                                                                      \
  if (FLAT) {                                                                                      \
    UNROLLED(slot, ARRAYS)                                                                         \
      places[slot] = number;                                                                       \
  } else {                                                                                         \
    LOCATE(walk, number, places)                                                                   \
  }

/* Declares a work-item's first element in a tile, and its bits. */
#define LOAD_PICKS(name)                                                                           \
  const INDEX name##_first = ((INDEX)name##_tile * WARPS + warp) * (ITEMS * 32) + lane;            \
  uint name##_picks = 0;                                                                           \
  if (has_##name && name##_tile + 1 < job.tiles) {                                                 \
    UNROLLED(item, ITEMS)                                                                          \
      LOAD_PICK(name)                                                                              \
  } else if (has_##name) {                                                                         \
    for (int item = 0; item < ITEMS && name##_first + item * 32 < job.along.count; item++)         \
      LOAD_PICK(name)                                                                              \
  }
#define LOAD_PICK(name)                                                                            \
  {                                                                                                \
    FIND(job.along, name##_first + item * 32, places)                                              \
    name##_picks |= (uint)VALUE(AT_PLACES) << item;                                                \
  }

KERNEL NAME(CHAIN_PARAMETERS) {
  OPEN_CHAIN
  LOAD_PICKS(own)
  const INDEX first = own_first;
  const uint picks = own_picks;

  /* What is not picked is not fetched: those lanes load the first element. */
  STORED elements[ITEMS];
  UNROLLED(item, USE == SELECT ? ITEMS : 0) {
    FIND(job.along, picks >> item & 1 ? first + item * 32 : 0, places)
    elements[item] = results[places[0]];
  }
  LOAD_PICKS(ahead)
  Total ahead_count = popcount(ahead_picks);
  CHAIN(ahead_count, carried)

  const Total room = packed_count;
  UNROLLED(item, ITEMS) {
    uint lanes;
    BALLOT(lanes, picks & 1u << item)
    const Total at = carried + popcount(lanes & (1u << lane) - 1);
    carried += popcount(lanes);
    if (picks >> item & 1 && at < room) {
      FIND(job.packed, at, packed_places)
      FIND(job.along, first + item * 32, places)
      if (USE == PLACE)
        results[places[0]] = packed[packed_places[0]];
      else
        packed[packed_places[0]] = USE == SELECT ? elements[item] : first + item * 32;
    }
  }
}
