/* The steps of linear attention. A work-item takes one column of one head's state through some of
 * them: it decays the column, adds the key times a value, and reads it with each of the queries.
 *
 *   queries       [batch][steps][heads][readers][depth]
 *   keys, decays  [batch][steps][heads][depth]
 *   values        [batch][steps][heads][width]
 *   rates         [batch][steps][heads]
 *   y             [batch][steps][heads][readers][width]
 *   past          [batch][heads][depth][width]
 *   states        [batch][kept][heads][depth][width], where `kept` is 1 or `steps` */

typedef struct {
  FIRST(y)
  FIRST(states)
  FIRST(queries)
  FIRST(keys)
  FIRST(values)
  FIRST(decays)
  FIRST(rates)
  FIRST(past)
  long batch, steps, kept, heads, readers, depth, width, first_step, end_step, is_delta;
} Job;

KERNEL linear_attention(Job job, global float *y, global float *states, global const float *queries,
                        global const float *keys, global const float *values,
                        global const float *decays, global const float *rates,
                        global const float *past) {
  MOVE_TO_FIRST(y)
  MOVE_TO_FIRST(states)
  MOVE_TO_FIRST(queries)
  MOVE_TO_FIRST(keys)
  MOVE_TO_FIRST(values)
  MOVE_TO_FIRST(decays)
  MOVE_TO_FIRST(rates)
  MOVE_TO_FIRST(past)
  const long column = ITEM_NUMBER % job.width, line = ITEM_NUMBER / job.width;
  const long head = line % job.heads, sequence = line / job.heads;
  if (sequence >= job.batch)
    return;
  const long size = job.depth * job.width, advance = job.kept > 1 ? job.heads * size : 0;
  for (long step = job.first_step; step < job.end_step; step++) {
    const long token = (sequence * job.steps + step) * job.heads + head;
    global float *state =
        states + (sequence * job.kept * job.heads + head) * size + step * advance + column;
    global const float *old = step ? state - advance : past + line * size + column;
    global const float *key = keys + token * job.depth, *decay = decays + token * job.depth;
    float value = values[token * job.width + column];
    if (job.is_delta) {
      float recalled = 0;
      for (long i = 0; i < job.depth; i++)
        recalled += decay[i] * old[i * job.width] * key[i];
      value = rates[token] * (value - recalled);
    }
    for (long i = 0; i < job.depth; i++)
      state[i * job.width] = decay[i] * old[i * job.width] + key[i] * value;
    for (long reader = token * job.readers; reader < (token + 1) * job.readers; reader++) {
      float sum = 0;
      for (long i = 0; i < job.depth; i++)
        sum += queries[reader * job.depth + i] * state[i * job.width];
      y[reader * job.width + column] = sum;
    }
  }
}
