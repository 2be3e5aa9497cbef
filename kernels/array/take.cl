/* The elements of x that indices name. See walk.cl.
 *
 * `walk` has the slots of the result, the indices and x, and `picked` walks the axes of x that an
 * index counts along. Each place of `walk` starts a `run` of results, or an aligned vector of 16
 * bytes. An index that names no element sets `fault`.
 *
 * T      an unsigned type as large as an element
 * PLACE  the type of the indices; they count from `origin`, and negative ones from the end */

typedef struct {
  FIRST(results)
  FIRST(indices)
  FIRST(x)
  FIRST(fault)
  INDEX span, origin, run, run_step, in_vectors;
  Walk walk, picked;
} Job;

KERNEL array_take(Job job, global T *results, global const PLACE *indices, global const T *x,
                  global uint *fault) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(indices)
  MOVE_TO_FIRST(x)
  MOVE_TO_FIRST(fault)
  UINDEX at = (UINDEX)GROUP_NUMBER * GROUP * job.span + (UINDEX)get_local_id(0);
  for (INDEX i = 0; i < job.span && at < job.walk.count; i++, at += GROUP) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    const PLACE index = indices[places[1]];
    const ulong number = (ulong)index + (index < 0 ? (long)job.picked.count : -(long)job.origin);
    if (number < (ulong)job.picked.count) {
      LOCATE(job.picked, number, places)
      if (job.in_vectors) {
        *(global uint4 *)(results + places[0]) = *(global const uint4 *)(x + places[2]);
      } else {
        for (INDEX j = 0; j < job.run; j++)
          results[places[0] + j] = x[places[2] + j * job.run_step];
      }
    } else {
      atomic_or(fault, 1);
    }
  }
}
