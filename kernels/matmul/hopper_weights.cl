/* Lays weights out for hopper.cl: [stack][tap][channel][input]. Split
 * floats are halved as in tensor.cl, and each tap's leading parts are followed by their rests.
 *
 * A work-group moves a square of inputs and of a stack's rows, which are counted with the taps
 * innermost. It reads along the inputs if those are neighbours, and else along the rows. */

#define SIDE 64

typedef struct {
  FIRST(w)
  FIRST(packed)
  long start, input_step, channel_step, tap_steps[3], stack_steps[2];
  uint inputs, channels, taps[3], stacks, rows;
} Packing;

KERNEL JOIN(OPERATION, _hopper_weights)(Packing job, global const INPUT *w, global INPUT *packed) {
  local INPUT square[SIDE][SIDE + 4 / sizeof(INPUT)];
  local long sources[SIDE], targets[SIDE];
  MOVE_TO_FIRST(w)
  MOVE_TO_FIRST(packed)
  const uint id = get_local_id(0), across = CEIL_DIV(job.inputs, SIDE);
  const uint down = CEIL_DIV(job.rows, SIDE), number = GROUP_NUMBER, stack = number / across / down;
  const uint first_input = number % across * SIDE, first_row = number / across % down * SIDE;
  const long plane = (long)job.channels * job.inputs;
  if (id < SIDE) {
    const uint row = min(first_row + id, job.rows - 1), taps = job.rows / job.channels;
    const uint channel = row / taps, tap = row % taps;
    sources[id] = job.start + channel * job.channel_step + tap % job.taps[0] * job.tap_steps[0] +
                  tap / job.taps[0] % job.taps[1] * job.tap_steps[1] +
                  tap / job.taps[0] / job.taps[1] * job.tap_steps[2] +
                  stack % job.stacks * job.stack_steps[0] + stack / job.stacks * job.stack_steps[1];
    targets[id] = ((long)stack * taps + tap) * PRODUCTS * plane + (long)channel * job.inputs;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED(turn, CEIL_DIV(SIDE, GROUP / SIDE)) {
    const uint near = id % SIDE, far = min(id / SIDE + turn * (GROUP / SIDE), SIDE - 1u);
    const uint row = job.input_step == 1 ? far : near, input = job.input_step == 1 ? near : far;
    square[row][input] =
        w[sources[row] + min(first_input + input, job.inputs - 1) * job.input_step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint row = id / SIDE; row < min(job.rows - first_row, (uint)SIDE); row += GROUP / SIDE) {
    global INPUT *to = packed + targets[row] + first_input + id % SIDE;
    if (first_input + id % SIDE < job.inputs) {
#if IS_SPLIT
      uint leading = as_uint(square[row][id % SIDE]), rests;
      split_weight(&leading, &rests);
      to[0] = as_float(leading), to[plane] = as_float(rests);
#else
      *to = square[row][id % SIDE];
#endif
    }
  }
}
