/* A formula of one array that has a short axis innermost where the result has not, or the reverse,
 * as between the pixels and the planes of a photo. See walk.cl.
 *
 * The walk is over the other axes, and counts vectors. A work-item takes all of the short axis, so
 * it can trade the lanes in its registers, and needs no local memory.
 *
 * SHORT   the extent of that axis
 * WEAVES  1 if it is the result's innermost, 0 if it is the operand's
 * LANES
 * NAME    of the kernel */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX steps[ARRAYS]; /* from one of a work-item's vectors to the next */
  Walk walk;
} Job;

#define IN_PLANES(vectors) vectors[plane].lane[lane]
#define WOVEN(vectors) vectors[(lane * SHORT + plane) / LANES].lane[(lane * SHORT + plane) % LANES]

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  if (ITEM_NUMBER >= job.walk.count)
    return;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.walk, ITEM_NUMBER, places)
#define LOAD(slot, type, name)                                                                     \
  LANES_OF(type) loaded[SHORT];                                                                    \
  UNROLLED(i, SHORT)                                                                               \
  LOAD_LANES(loaded[i], slot, type, name + places[slot] + i * job.steps[slot])
  EACH_ARRAY(LOAD)

#define LOADED(slot, name) (WEAVES ? IN_PLANES(loaded) : WOVEN(loaded))
  LANES_OF(STORED) made[SHORT];
  UNROLLED(plane, SHORT)
    UNROLLED(lane, LANES)
      __builtin_choose_expr(WEAVES, WOVEN(made), IN_PLANES(made)) = PACKED(VALUE(LOADED));
  UNROLLED(i, SHORT)
    STORE_LANES(made[i], places[0] + i * job.steps[0])
}
