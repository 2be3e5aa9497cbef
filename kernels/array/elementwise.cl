/* A formula's value for each element, on a GPU. See walk.cl.
 *
 * A work-item makes ITEMS vectors, and loads all their operands before it waits for any. The walk
 * counts vectors. Up to LANES - 1 single elements may follow its last.
 *
 * LANES, SPLATS, ITEMS
 * NAME  of the kernel */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX tail, steps[ARRAYS]; /* from one lane to the next */
  Walk walk;
} Job;

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  const UINDEX first = (UINDEX)GROUP_NUMBER * GROUP * ITEMS + (UINDEX)get_local_id(0);
  const UINDEX count = job.walk.count;

#define IN_TAIL(slot, name) name[at * job.steps[slot]]
  for (INDEX i = first; LANES > 1 && first < LANES && i < job.tail; i += GROUP) {
    const INDEX at = job.walk.count * LANES + i;
    results[at] = PACKED(VALUE(IN_TAIL));
  }
  if (first >= count)
    return;

  INDEX places[ITEMS][ARRAYS] = {{0}};
  /* Past the end it loads its own first again, since the results may take an operand's place. */
  LOCATE_EACH(job.walk, item, ITEMS, first + item * GROUP < count ? first + item * GROUP : first,
              places)
#define LOAD(slot, type, name)                                                                     \
  LANES_OF(type) name##_loaded[ITEMS];                                                             \
  UNROLLED(item, ITEMS)                                                                            \
  LOAD_LANES(name##_loaded[item], slot, type, name + places[item][slot])
  EACH_ARRAY(LOAD)

#define LOADED(slot, name) name##_loaded[item].lane[lane]
  UNROLLED(item, ITEMS) {
    LANES_OF(STORED) made;
    UNROLLED(lane, LANES)
      made.lane[lane] = PACKED(VALUE(LOADED));
    if (first + item * GROUP < count)
      STORE_LANES(made, places[item][0])
  }
}
