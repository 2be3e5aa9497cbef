/* A formula's value for each element, on a GPU. See walk.cl.
 *
 * A work-item makes ITEMS vectors, and loads all their operands before it waits for any. The walk
 * counts vectors. Up to LANES - 1 single elements may follow its last.
 *
 * LANES, ITEMS
 * NAME  of the kernel */

typedef struct {
  INDEX tail, steps[ARRAYS]; /* from one lane to the next */
  Walk walk;
} Job;

KERNEL NAME(Job job, ARRAY(STORED, results) OPERANDS) {
  results += results_first;
  EACH_ARRAY(MOVE_TO_FIRST)
  const UINDEX first = (UINDEX)get_group_id(0) * GROUP * ITEMS + (UINDEX)get_local_id(0);
#define EACH_ITEM(item)                                                                            \
  UNROLLED(item, ITEMS)                                                                            \
    if (first + item * GROUP < job.walk.count)

  INDEX places[ITEMS][ARRAYS] = {{0}};
  if (job.walk.rank == 1) {
    EACH_ITEM(item)
      ADVANCE(places[item], first + item * GROUP, job.walk, 0)
  } else {
    EACH_ITEM(item)
      LOCATE(job.walk, first + item * GROUP, places[item])
  }

#define LOAD(slot, type, name)                                                                     \
  LANES_OF(type) name##_loaded[ITEMS];                                                             \
  EACH_ITEM(item)                                                                                  \
    name##_loaded[item].all = LOAD_LANES(type, name, places[item][slot], job.steps[slot]);
  EACH_ARRAY(LOAD)

#define LOADED(slot, name) name##_loaded[item].lane[lane]
  EACH_ITEM(item) {
    LANES_OF(STORED) made;
    UNROLLED(lane, LANES)
      made.lane[lane] = PACKED(VALUE(LOADED));
    *(global VECTOR_OF(STORED) *)(results + places[item][0]) = made.all;
  }

#define IN_TAIL(slot, name) name[at * job.steps[slot]]
  for (INDEX i = first; LANES > 1 && first < LANES && i < job.tail; i += GROUP) {
    const INDEX at = job.walk.count * LANES + i;
    results[at] = PACKED(VALUE(IN_TAIL));
  }
}
