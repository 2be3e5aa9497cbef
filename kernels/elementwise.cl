/* One result for each element. See operands.cl. A work-item makes LANES of them.
 *
 * GROUP  work-items a group
 * NAME   of the kernel */

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
NAME(global RESULT *results, ulong count, long16 extents OPERANDS) {
  const INDEX at = (INDEX)get_global_id(0) * LANES;
  if (at >= count)
    return;
  const int valid = min((INDEX)LANES, (INDEX)count - at);
  LOADS
  LANES_OF(RESULT) made;
  EACH_LANE made.lane[lane] = lunacl_expression(VALUES);
  if (valid == LANES) {
    *(global VECTOR_OF(RESULT) *)(results + at) = made.all;
  } else {
    EACH_LANE if (lane < valid) results[at + lane] = made.lane[lane];
  }
}
