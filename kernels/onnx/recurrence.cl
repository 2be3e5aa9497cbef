/* The steps of a recurrent layer, after the product of its input.
 *
 * A work-group takes one sequence in one direction, and a work-item takes all the gates of some of
 * its units. A launch goes through some ticks: a step is one tick, or two if a GRU resets its state
 * before the product. Only a launch of one tick may part a sequence's units among several groups.
 * `width` is the count of units, rounded up to whole panels.
 *
 *   inputs   [steps][batch][directions][GATES][width], with the biases
 *   weights  [directions][width / PANEL][units][GATES][PANEL]
 *   extras   [directions][3][width]: an LSTM's peepholes, or a GRU's biases of the state's product
 *   y        [steps][batch][directions][width], where each step finds the state that the last left
 *   h0, c0   [directions][batch][width]
 *   state    three of those: the last h; the last c, or a GRU's update gate; a GRU's reset state
 *
 * T      float or double
 * GATES  1 for an RNN, 3 for a GRU and 4 for an LSTM
 * TICKS  of a step
 * PANEL  units whose weights lie together
 * LANES  units that a work-item takes at a time: 1 or PANEL */

#if LANES == 1
#define UNITS T
#define LOAD(pointer) (*(pointer))
#define STORE(value, pointer) (*(pointer) = (value))
#else
#define UNITS JOIN(T, LANES)
#define LOAD(pointer) JOIN(vload, LANES)(0, pointer)
#define STORE(value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#endif

typedef struct {
  FIRST(y)
  FIRST(state)
  FIRST(inputs)
  FIRST(weights)
  FIRST(extras)
  FIRST(lengths)
  FIRST(h0)
  FIRST(c0)
  long steps, batch, first_tick, end_tick;
  int units, width, directions, parts, is_reversed, is_coupled;
  int has_extras, has_lengths, has_h0, has_c0, functions[6];
  float clip, alphas[6], betas[6];
} Job;

/* The functions are numbered as in cells.lua. Every one keeps NaN. */
static UNITS activated(UNITS x, T clip, int function, T alpha, T beta) {
  const UNITS zero = 0, one = 1;
  x = x < -clip ? (UNITS)-clip : x > clip ? (UNITS)clip : x;
  const UNITS line = alpha * x + beta;
  switch (function) {
  case 1:
    return one / (one + exp(-x));
  case 2:
  case 3:
    return alpha * tanh(beta * x);
  case 4:
    return x < zero ? zero : x;
  case 5:
    return line;
  case 6:
    return x < zero ? alpha * x : x;
  case 7:
    return x <= alpha ? zero : x;
  case 8:
    return line < zero ? zero : line > one ? one : line;
  case 9:
    return x < zero ? alpha * (exp(x) - one) : x;
  case 10:
    return x / (one + fabs(x));
  default:
    return fmax(x, zero) + log(one + exp(-fabs(x)));
  }
}

#define CLIPPED_TO(clip, number, x)                                                                \
  activated(x, clip, functions[number], alphas[number], betas[number])
#define ACTIVATED(number, x) CLIPPED_TO(job.clip, number, x)
#define INPUT(gate) LOAD(input + (gate)*job.width + unit)
#define EXTRA(gate) (job.has_extras ? LOAD(extra + (gate)*job.width + unit) : (UNITS)0)

/* Adds the products of a state and the weights of some gates to their sums. */
#define MULTIPLY(vector, first, count)                                                             \
  _Pragma("unroll 8") for (int k = 0; k < depth; k++) {                                            \
    UNROLLED(gate, count) {                                                                        \
      sums[first + gate] += (vector)[k] * LOAD(panel + (k * GATES + first + gate) * PANEL);        \
    }                                                                                              \
  }

KERNEL recurrence(Job job, global T *y, global T *state, global const T *inputs,
                  global const T *weights, global const T *extras, global const int *lengths,
                  global const T *h0, global const T *c0) {
  MOVE_TO_FIRST(y)
  MOVE_TO_FIRST(state)
  MOVE_TO_FIRST(inputs)
  MOVE_TO_FIRST(weights)
  MOVE_TO_FIRST(extras)
  MOVE_TO_FIRST(lengths)
  MOVE_TO_FIRST(h0)
  MOVE_TO_FIRST(c0)
  const long line = GROUP_NUMBER / job.parts, sequence = line % job.batch;
  const int direction = line / job.batch, part = GROUP_NUMBER % job.parts;
  const long plane = job.directions * job.batch * job.width;
  const long length = job.has_lengths ? clamp((long)lengths[sequence], 0L, job.steps) : job.steps;
  const bool is_reversed = job.is_reversed || direction;
  const long first_place = (sequence * job.directions + direction) * job.width;
  global T *last_h = state + line * job.width, *kept = last_h + plane, *reset = kept + plane;
  global const T *extra = extras + direction * 3 * job.width;
  int functions[3];
  T alphas[3], betas[3];
  UNROLLED(i, 3) {
    functions[i] = direction ? job.functions[3 + i] : job.functions[i];
    alphas[i] = direction ? job.alphas[3 + i] : job.alphas[i];
    betas[i] = direction ? job.betas[3 + i] : job.betas[i];
  }
  for (long tick = job.first_tick; tick < job.end_tick; tick++) {
    const long step = tick / TICKS, time = is_reversed && step < length ? length - 1 - step : step;
    const long place = first_place + time * plane;
    const int depth = step > 0 || job.has_h0 ? job.units : 0;
    global const T *input = inputs + place * GATES;
    global const T *h = step ? y + place + (is_reversed ? plane : -plane) : h0 + line * job.width;
    for (int unit = (part * GROUP + get_local_id(0)) * LANES; unit < job.width;
         unit += job.parts * GROUP * LANES) {
      if (step >= length) {
        STORE((UNITS)0, y + place + unit);
        if (length == 0) {
          STORE((UNITS)0, last_h + unit);
          STORE((UNITS)0, kept + unit);
        }
        continue;
      }
      const long first_unit = direction * job.width + unit / PANEL * PANEL;
      global const T *panel = weights + first_unit * job.units * GATES + unit % PANEL;
      UNITS sums[GATES], next;
      UNROLLED(gate, GATES) {
        sums[gate] = 0;
      }
#if GATES == 1
      MULTIPLY(h, 0, 1)
      next = ACTIVATED(0, INPUT(0) + sums[0]);
#elif GATES == 3
      const UNITS old = depth ? LOAD(h + unit) : (UNITS)0;
#if TICKS == 2
      if (tick % 2 == 0) {
        MULTIPLY(h, 0, 2)
        STORE(ACTIVATED(0, INPUT(0) + sums[0]), kept + unit);
        STORE(ACTIVATED(0, INPUT(1) + sums[1]) * old, reset + unit);
        continue;
      }
      MULTIPLY(reset, 2, 1)
      const UNITS update = LOAD(kept + unit);
#else
      MULTIPLY(h, 0, 3)
      const UNITS update = ACTIVATED(0, INPUT(0) + sums[0] + EXTRA(0));
      sums[2] = ACTIVATED(0, INPUT(1) + sums[1] + EXTRA(1)) * (sums[2] + EXTRA(2));
#endif
      next = ((T)1 - update) * ACTIVATED(1, INPUT(2) + sums[2]) + update * old;
#else
      MULTIPLY(h, 0, 4)
      UNITS c = step         ? LOAD(kept + unit)
                : job.has_c0 ? LOAD(c0 + line * job.width + unit)
                             : (UNITS)0;
      const UNITS admit = ACTIVATED(0, INPUT(0) + sums[0] + EXTRA(0) * c);
      c *= job.is_coupled ? (T)1 - admit : ACTIVATED(0, INPUT(2) + sums[2] + EXTRA(2) * c);
      c += admit * ACTIVATED(1, INPUT(3) + sums[3]);
      STORE(c, kept + unit);
      next = ACTIVATED(0, INPUT(1) + sums[1] + EXTRA(1) * c) * CLIPPED_TO(INFINITY, 2, c);
#endif
      STORE(next, y + place + unit);
      if (step == length - 1)
        STORE(next, last_h + unit);
    }
#if GROUP > 1
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
  }
}
