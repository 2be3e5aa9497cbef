/* A copy of an array whose elements lie in another order than the result's, with a block for each
 * work-item. That loads LANES aligned vectors of WIDE elements, trades their lanes in its
 * registers, and stores WIDE vectors of LANES. The walk counts blocks. See walk.cl.
 *
 * LANES, WIDE
 * WIDE_WORDS  the type that a loaded vector is moved as
 * NAME        of the kernel */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX step;          /* from one loaded vector to the next */
  INDEX targets[WIDE]; /* of the stored ones */
  Walk walk;
} Job;

#define WIDE_VECTOR JOIN(STORED, WIDE)

KERNEL NAME(Job job, global STORED *restrict results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  if (ITEM_NUMBER >= job.walk.count)
    return;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.walk, ITEM_NUMBER, places)
  union {
    WIDE_VECTOR all;
    STORED lane[WIDE];
  } loaded[LANES];
  UNROLLED(i, LANES)
    loaded[i].all =
        JOIN(as_, WIDE_VECTOR)(*(global const WIDE_WORDS *)(operand1 + places[1] + i * job.step));
  UNROLLED(j, WIDE) {
    LANES_OF(STORED) made;
    UNROLLED(i, LANES)
      made.lane[i] = loaded[i].lane[j];
    STORE_LANES(made, places[0] + job.targets[j])
  }
}
