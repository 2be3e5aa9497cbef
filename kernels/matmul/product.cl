/* What every kernel for matrix products and convolutions shares: the job and its walks.
 *
 * All of them compute, with any steps between elements,
 *
 *   y[stack][channel][pixel] = sum over depths of w[stack][channel][depth] * x[stack][pixel, depth]
 *
 * A stack is a batch and a group. A pixel is an image and an output along each axis. A depth is an
 * input channel and a tap along each axis, and meets x at output * stride + tap * dilation - pad.
 * A tap outside x multiplies what the border puts there; nothing else outside an output's window
 * enters its sum, not even times zero.
 *
 * OPERATION  conv or matmul, which starts the kernel's name
 * REAL       the arithmetic: float or double, or uint or ulong if WRAPS
 * INPUT, WEIGHT, OUTPUT  the types that hold x; w, bias and extra; and y
 * HALVES     float16 or bfloat16, if x holds its bits. Then w does too, unless it is a filter's.
 * HALF_OUTPUT  the same for y
 * ROUNDS     1 if y has integers, to which results are rounded and saturated; NaN is 0
 * AXES       1 to 3, of which the first is the innermost
 * PHASED     1 for a transposed convolution with a stride
 * FILTERS    1 if the job may ask for a border
 * SEPARABLE  1 if the filter is the product of the column of taps in `extra` and the row in w.
 *            Otherwise `extra` is the residual.
 * EPILOGUE   1 if epilogue.cl stores a formula of each sum
 * CARRY_EVERY  0, or after how many of a kernel's steps a long sum is carried */

/* Besides its count, each loop has its step in x, w, y and the residual. */
typedef struct {
  INDEX count, x, w, y, r;
} Loop;

typedef struct {
  INDEX size, outputs, taps, stride, dilation, pad, period, inverse, x, w, y, r;
} Axis;

typedef struct {
  FIRST(x)
  FIRST(w)
  FIRST(bias)
  FIRST(extra)
  FIRST(y)
#if EPILOGUE
  EACH_ARRAY(OPERAND_FIRST)
#endif
#ifdef HAS_WORKSPACE /* as the next array after PRODUCT_PARAMETERS */
  FIRST(workspace)
#endif
#if EPILOGUE
  INDEX start;
  Walk walk;
#endif
  Loop batches, groups, images, inputs, channels;
  Axis axes[3];
  INDEX w_start, bias_step, options;
  INDEX phases, pixels;    /* the most that one phase has */
  INDEX parts, part_depth; /* of a depth that is split among work-groups */
  INDEX band;              /* each kernel says what it is */
  REAL outside;
} Job;

/* Some kernels change their job. They need a copy, since on PoCL a group's work-items share the
 * argument. The others are better off without one, which would take up a card's registers. */
#if PHASED || defined CHANGES_JOB
#define GIVEN_JOB given_job
#define COPY_JOB Job job = given_job;
#else
#define GIVEN_JOB job
#define COPY_JOB
#endif

#if !EPILOGUE
#define OPERANDS
#define EACH_ARRAY(DO)
#endif

#define PRODUCT_PARAMETERS                                                                         \
  Job GIVEN_JOB, global const INPUT *restrict x, global const WEIGHT *restrict w,                  \
      global const WEIGHT *restrict bias, global const WEIGHT *restrict extra,                     \
      global OUTPUT *restrict y OPERANDS
#define PRODUCT_KERNEL(name) KERNEL JOIN(OPERATION, _##name)(PRODUCT_PARAMETERS)

#define BIAS_OPTION 1
#define HAS_BIAS (job.options & BIAS_OPTION)
#define HAS_RELU (job.options & 2)
#define HAS_RESIDUAL (!FILTERS && !EPILOGUE && (job.options & 4))
/* Runs of 4 pixels are aligned vectors of y and the residual. */
#define IN_FOURS (job.options & 8)
#define IS_FORWARD (job.options & 16) /* x has no negative step */
#define BORDER(options) (FILTERS ? (options) >> 5 & 7 : CONSTANT)
#define CHANNELS_IN_FOURS (job.options & 256) /* as IN_FOURS, for runs of 4 channels */

enum { CONSTANT, NEAREST, REFLECT, MIRROR, WRAP };

#define REAL4 JOIN(REAL, 4)
#define WITHIN(i, count) ((UINDEX)(i) < (UINDEX)(count))

/* Takes the lowest digit, in base `count`, off a work-item's or a work-group's number. */
INLINE INDEX take(UINDEX *number, INDEX count) {
  const UINDEX digit = *number % (UINDEX)count;
  *number /= (UINDEX)count;
  return digit;
}

/* Where a work-item's share of the job starts in each array. */
typedef struct {
  INDEX x, w, bias, r, y;
  INDEX plane; /* where the window of a filter of three axes starts along the third */
} Origin;

/* In a transposed convolution, outputs a stride apart meet the same taps, which lie `period` apart.
 * So each such phase is a plain convolution. This takes the next phase off a work-group's number,
 * and makes the job that convolution. `inverse` undoes a product by the dilation, modulo `period`.
 */
INLINE void enter_phase(Job *job, Origin *origin, UINDEX *number) {
  origin->x = origin->bias = origin->r = origin->y = 0;
  origin->w = job->w_start;
  UNROLLED(a, PHASED ? AXES : 0) {
    Axis *axis = &job->axes[a];
    const INDEX phase = take(number, min(axis->stride, axis->outputs));
    UINDEX shift = phase + axis->pad;
    const bool has_taps = take(&shift, axis->stride / axis->period) == 0;
    const INDEX first = shift % axis->period * axis->inverse % axis->period;
    if (!has_taps || first >= axis->taps)
      job->inputs.count = 0;
    const INDEX more = max(axis->taps - 1 - first, (INDEX)0) / axis->period;
    const INDEX last = first + more * axis->period;
    origin->w += last * axis->w, origin->y += phase * axis->y, origin->r += phase * axis->r;
    axis->w *= -axis->period, axis->y *= axis->stride, axis->r *= axis->stride;
    axis->pad = (last * axis->dilation - phase - axis->pad) / axis->stride;
    axis->dilation /= axis->stride / axis->period;
    axis->outputs = CEIL_DIV(axis->outputs - phase, axis->stride);
    axis->taps = more + 1, axis->stride = 1;
  }
}

INLINE void enter_stack(const Job *job, Origin *origin, UINDEX stack) {
  const INDEX group = take(&stack, job->groups.count), batch = stack;
  origin->x += batch * job->batches.x + group * job->groups.x;
  origin->w += batch * job->batches.w + group * job->groups.w;
  origin->y += batch * job->batches.y + group * job->groups.y;
  origin->r += batch * job->batches.r + group * job->groups.r;
  origin->bias += group * job->channels.count;
}

#define OPEN_JOB                                                                                   \
  COPY_JOB                                                                                         \
  MOVE_TO_FIRST(x)                                                                                 \
  MOVE_TO_FIRST(w)                                                                                 \
  MOVE_TO_FIRST(bias)                                                                              \
  MOVE_TO_FIRST(extra)                                                                             \
  MOVE_TO_FIRST(y)                                                                                 \
  EACH_ARRAY(MOVE_OPERAND)

INLINE INDEX count_pixels(const Job *job) {
  INDEX count = job->images.count;
  UNROLLED(a, AXES) {
    count *= job->axes[a].outputs;
  }
  return PHASED ? count : job->pixels;
}

INLINE INDEX count_depths(const Job *job) {
  INDEX count = job->inputs.count;
  UNROLLED(a, AXES) {
    count *= job->axes[a].taps;
  }
  return count;
}

/* A pixel's offsets, and where its window starts along each axis. That may be outside x. */
typedef struct {
  INDEX x, y, r, start[AXES];
} Window;

INLINE void find_window(const Job *job, UINDEX pixel, Window *window) {
  window->x = window->y = window->r = 0;
  UNROLLED(a, AXES) {
    const Axis *axis = &job->axes[a];
    const INDEX output = take(&pixel, axis->outputs);
    window->start[a] = output * axis->stride - axis->pad;
    window->x += window->start[a] * axis->x;
    window->y += output * axis->y, window->r += output * axis->r;
  }
  window->x += (INDEX)pixel * job->images.x;
  window->y += (INDEX)pixel * job->images.y, window->r += (INDEX)pixel * job->images.r;
}

/* A depth's offsets, its input channel and its taps. */
typedef struct {
  INDEX x, w, input, tap[AXES];
} Depth;

INLINE void place_depth(const Job *job, Depth *depth) {
  depth->x = depth->input * job->inputs.x, depth->w = depth->input * job->inputs.w;
  UNROLLED(a, AXES) {
    depth->x += depth->tap[a] * job->axes[a].dilation * job->axes[a].x;
    depth->w += depth->tap[a] * job->axes[a].w;
  }
}

INLINE void find_depth(const Job *job, UINDEX k, Depth *depth) {
  UNROLLED(a, AXES) {
    depth->tap[a] = take(&k, job->axes[a].taps);
  }
  depth->input = k;
  place_depth(job, depth);
}

/* Moves on by as many depths as `step` is from the first, with no division. */
INLINE void advance_depth(const Job *job, Depth *depth, const Depth *step) {
  INDEX carry = 0;
  UNROLLED(a, AXES) {
    depth->tap[a] += step->tap[a] + carry;
    carry = depth->tap[a] >= job->axes[a].taps;
    depth->tap[a] -= carry ? job->axes[a].taps : 0;
  }
  depth->input += step->input + carry;
  place_depth(job, depth);
}

/* The place in 0..count-1 whose value the border repeats at i. A constant border leaves i. */
INLINE INDEX fold(INDEX i, INDEX count, uint border) {
  if (border == CONSTANT || WITHIN(i, count))
    return i;
  if (border == NEAREST || count == 1)
    return clamp(i, (INDEX)0, count - 1);
  const INDEX period = border == WRAP ? count : border == REFLECT ? 2 * count : 2 * count - 2;
  const INDEX phase = i % period + (i % period < 0 ? period : 0);
  return phase < count ? phase : period - phase - (border == REFLECT);
}

/* An element as a REAL, and a result as an element. `lanes` is empty for a scalar. */
#ifdef HALVES
/* A filter's taps are floats already. Size would not tell them from halves, since `?:` widens. */
#define HOLDS_BITS(element) (__builtin_classify_type(element) == 1)
#define READ(element)                                                                              \
  ((REAL) __builtin_choose_expr(HOLDS_BITS(element), JOIN(from_, HALVES)(element), element))
#else
#define READ(element) ((REAL)(element))
#endif
#ifdef HALF_OUTPUT
#define TO_OUTPUT(value) JOIN(to_, HALF_OUTPUT)(value)
#define TO_OUTPUT4(four)                                                                           \
  (ushort4)(TO_OUTPUT(four.x), TO_OUTPUT(four.y), TO_OUTPUT(four.z), TO_OUTPUT(four.w))
#else
#if ROUNDS
#define TO_OUTPUTS(value, lanes)                                                                   \
  JOIN(JOIN(JOIN(convert_, OUTPUT), lanes), _sat_rte)((value) != (value) ? (REAL)0 : (value))
#else
#define TO_OUTPUTS(value, lanes) JOIN(JOIN(convert_, OUTPUT), lanes)(value)
#endif
#define TO_OUTPUT(value) TO_OUTPUTS(value, )
#define TO_OUTPUT4(four) TO_OUTPUTS(four, 4)
#endif

INLINE REAL4 read_four(global const WEIGHT *aligned) {
  const JOIN(WEIGHT, 4) four = *(global const JOIN(WEIGHT, 4) *)aligned;
  return (REAL4)(READ(four.x), READ(four.y), READ(four.z), READ(four.w));
}

INLINE void write_four(global OUTPUT *aligned, REAL4 four) {
  *(global JOIN(OUTPUT, 4) *)aligned = TO_OUTPUT4(four);
}

#define BIAS_OF(channel) (HAS_BIAS ? READ(bias[(channel)*job.bias_step]) : (REAL)0)

/* A scalar or a vector, after the ReLU, which lets NaN through. */
#define RECTIFIED(value) (HAS_RELU ? ((value) < (REAL)0 ? (REAL)0 : (value)) : (value))

/* These store one output, an aligned four, or a CPU's vector, given the sums with their bias and
 * the offset in the residual. */
#if !EPILOGUE
#define PUT_ONE(element, sum, offset)                                                              \
  {                                                                                                \
    const REAL whole = (sum) + (HAS_RESIDUAL ? READ(extra[offset]) : (REAL)0);                     \
    element = TO_OUTPUT(RECTIFIED(whole));                                                         \
  }
#define PUT_FOUR(to, sums, offset, has_residual)                                                   \
  {                                                                                                \
    REAL4 whole = sums;                                                                            \
    if (has_residual)                                                                              \
      whole += read_four(extra + (offset));                                                        \
    write_four(to, RECTIFIED(whole));                                                              \
  }
#define IS_ONE_RUN(offset) true
#define PUT_LANES(to, values, offset)                                                              \
  {                                                                                                \
    if (HAS_RESIDUAL)                                                                              \
      values.all += READ_LANES(extra + (offset));                                                  \
    values.all = RECTIFIED(values.all);                                                            \
    write_lanes(to, &values);                                                                      \
  }
#endif

/* Stores one output, given the sum of its products. */
#define PUT(sum, origin, window, channel)                                                          \
  PUT_ONE(y[origin.y + window.y + (channel)*job.channels.y],                                       \
          (sum) + BIAS_OF(origin.bias + (channel)),                                                \
          origin.r + window.r + (channel)*job.channels.r)

/* The error of a sum of floats grows with its length. So a long one moves on from `part` to `total`
 * now and then, and what that rounds away stays in `part`. */
#if WRAPS
#define CARRY(type, total, part) (void)0;
#else
#define CARRY(type, total, part)                                                                   \
  {                                                                                                \
    const type before = total, after = before + part;                                              \
    part = isfinite(after) ? part - (after - before) : (type)0;                                    \
    total = after;                                                                                 \
  }
#endif

/* Counts a step. */
#define IS_TIME_TO_CARRY(steps)                                                                    \
  (CARRY_EVERY > 0 && ++(steps) == CARRY_EVERY ? (steps) = 0, true : false)
