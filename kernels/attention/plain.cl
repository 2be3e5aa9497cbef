/* Attention with a query for each work-item, for whatever the others' limits rule out. See
 * heads.cl.
 *
 * KEYS  of a step */

KERNEL attention(PARAMETERS) {
  const Task task = task_of(&job);
  const INDEX query = task.first_query + get_local_id(0), end = end_for(&job, &task, query);
  if (query >= task.end_query)
    return;
  MOVE_TO_HEAD(task.head)
  const REAL scale = SCALE;
  REAL sums[WIDTH] = {0}, shares[KEYS], peak = FIRST_PEAK, total = 0;
  for (INDEX first = task.first_key; first < end; first += KEYS) {
    const int count = min((INDEX)KEYS, end - first);
    const REAL old_peak = peak;
    for (int i = 0; i < count; i++) {
      REAL product = 0;
      for (INDEX d = 0; d < job.depth; d++)
        product += FROM_INPUT(AT(q, query, d)) * FROM_INPUT(AT(k, first + i, d));
      const REAL element = MASKING ? FROM_MASK(AT(mask, query, first + i)) : 0;
      shares[i] = SCORE(product, element);
      peak = fmax(peak, shares[i]);
    }
    const REAL decay = exp2(IN_POWERS_OF_2(old_peak - peak));
    REAL fresh = 0;
    for (int i = 0; i < count; i++) {
      shares[i] = exp2(IN_POWERS_OF_2(shares[i] - peak));
      fresh += shares[i];
    }
    total = total * decay + fresh;
    for (int column = 0; column < job.width; column++) {
      fresh = 0;
      for (int i = 0; i < count; i++)
        fresh += CLEARED(shares[i]) * FROM_INPUT(AT(v, first + i, column));
      sums[column] = sums[column] * CLEARED(decay) + fresh;
    }
  }
  for (int column = 0; column < job.width; column++)
    put(&job, &task, y, partial, query, column, sums[column], inverse_of(&job, total));
  put_total(&job, &task, partial, query, peak, total);
}
