/* A formula's value for each element, on a CPU or as the plain kernel. See walk.cl.
 *
 * A work-item makes `span` elements in a row, one stretch of the innermost axis at a time. A CPU's
 * compiler makes vectors of that loop.
 *
 * NAME  of the kernel */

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
  for (UINDEX at = first, column = first % row; at < end; column = 0) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    const long length = min(end - at, row - column);
#define IN_RUN(slot, name) (name + places[slot])[i * job.walk.stride[slot][0]]
#pragma unroll 1
    for (long i = 0; i < length; i++)
      IN_RUN(0, results) = PACKED(VALUE(IN_RUN));
    at += length;
  }
}
