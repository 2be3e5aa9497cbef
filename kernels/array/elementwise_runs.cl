/* A formula's value for each element, on a CPU or as the plain kernel. See walk.cl.
 *
 * A work-item makes `span` elements in a row, one stretch of the innermost axis at a time.
 *
 * LANES  above 1 for the vectors of math/lanes.cl; else a CPU's compiler may make its own
 * NAME   of the kernel */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX span;
  Walk walk;
} Job;

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  const UINDEX first = (UINDEX)ITEM_NUMBER * job.span, row = job.walk.extent[0];
  const UINDEX end = min(first + job.span, (UINDEX)job.walk.count);
  long steps[ARRAYS];
  UNROLLED(slot, ARRAYS)
    steps[slot] = job.walk.stride[slot][0];
  for (UINDEX at = first; at < end;) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    /* The rows of a plane may be as short as one vector, so they are not located anew. */
    const UINDEX line = QUOTIENT(at, job.walk, 0);
    UINDEX column = at - line * row;
    UINDEX rows =
        job.walk.rank > 1 ? (QUOTIENT(line, job.walk, 1) + 1) * job.walk.extent[1] - line : 1;
    for (; rows > 0 && at < end; rows--, column = 0) {
      const long length = min(end - at, row - column);
#ifdef PACKED_LANES
      MAKE_RUN(0)
#else
#define IN_RUN(slot, name) (name + places[slot])[i * steps[slot]]
#pragma unroll 1
      for (long i = 0; i < length; i++)
        IN_RUN(0, results) = PACKED(VALUE(IN_RUN));
#endif
      at += length;
      UNROLLED(slot, ARRAYS)
        places[slot] += rows > 1 ? job.walk.stride[slot][1] - (INDEX)(column * steps[slot]) : 0;
    }
  }
}
