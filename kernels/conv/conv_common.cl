/* What the convolution kernels share: their arguments, borders and the last step of an output.
 *
 * They cross-correlate x, which is [image][group][input channel][row][column], with w, which is
 * [group][output channel][input channel][row][column]. y is laid out like x. None needs workspace.
 * A tap outside the image multiplies what the border puts there; nothing else outside an output's
 * window enters its sum, not even times zero.
 *
 * REAL       float or double: the weights and the arithmetic
 * INPUT      the type of x
 * OUTPUT     the type of y
 * ROUNDS     1 if that is an integer type, to which results are rounded and saturated; NaN is 0
 * STRIDED    1 if x or y is not contiguous, or y is not aligned for vectors of 4
 * FILTERS    1 if `options` may ask for a border or a flip
 * SEPARABLE  1 if there is one filter, the product of `column_taps` and the row of taps in w
 * CARRY_EVERY  0, or after how many of a kernel's steps a long sum is carried */

typedef struct {
  FIRST(x)
  FIRST(w)
  FIRST(bias)
  FIRST(column_taps)
  FIRST(y)
} Job;

#define CONV_PARAMETERS                                                                            \
  Job job, global const INPUT *restrict x, global const REAL *restrict w,                          \
      global const REAL *restrict bias, global const REAL *restrict column_taps,                   \
      global OUTPUT *restrict y, long16 shape, long8 strides, uint options, REAL outside

#define MOVE_TO_FIRSTS                                                                             \
  MOVE_TO_FIRST(x)                                                                                 \
  MOVE_TO_FIRST(w)                                                                                 \
  MOVE_TO_FIRST(bias)                                                                              \
  MOVE_TO_FIRST(column_taps)                                                                       \
  MOVE_TO_FIRST(y)

/* A stack is the channels of one group of one image. */
#if STRIDED
#define X_PLANE(stack, channel)                                                                    \
  ((INDEX)(stack) / GROUPS * (INDEX)strides.s0 +                                                   \
   ((INDEX)(stack) % GROUPS * IN_CHANNELS + (INDEX)(channel)) * X_CHANNEL)
#define Y_PLANE(stack, channel)                                                                    \
  ((INDEX)(stack) / GROUPS * (INDEX)strides.s4 +                                                   \
   ((INDEX)(stack) % GROUPS * OUT_CHANNELS + (INDEX)(channel)) * Y_CHANNEL)
#define X_CHANNEL ((INDEX)strides.s1)
#define X_ROW ((INDEX)strides.s2)
#define X_COLUMN ((INDEX)strides.s3)
#define Y_CHANNEL ((INDEX)strides.s5)
#define Y_ROW ((INDEX)strides.s6)
#define Y_COLUMN ((INDEX)strides.s7)
#else
#define X_PLANE(stack, channel) (((stack)*IN_CHANNELS + (channel)) * X_CHANNEL)
#define Y_PLANE(stack, channel) (((stack)*OUT_CHANNELS + (channel)) * Y_CHANNEL)
#define X_CHANNEL (HEIGHT * WIDTH)
#define X_ROW WIDTH
#define X_COLUMN 1
#define Y_CHANNEL (OUT_HEIGHT * OUT_WIDTH)
#define Y_ROW OUT_WIDTH
#define Y_COLUMN 1
#endif

#define IMAGES ((INDEX)shape.s0)
#define GROUPS ((INDEX)shape.s1)
#define IN_CHANNELS ((INDEX)shape.s2) /* of one group, as is the next */
#define OUT_CHANNELS ((INDEX)shape.s3)
#define HEIGHT ((INDEX)shape.s4)
#define WIDTH ((INDEX)shape.s5)
#define OUT_HEIGHT ((INDEX)shape.s6)
#define OUT_WIDTH ((INDEX)shape.s7)
#ifndef FILTER_HEIGHT /* a kernel may be built for one filter... */
#define FILTER_HEIGHT ((INDEX)shape.s8)
#define FILTER_WIDTH ((INDEX)shape.s9)
#endif
#ifndef STRIDE_Y /* ...and for its steps */
#define STRIDE_Y ((INDEX)shape.sa)
#define DILATION_Y ((INDEX)shape.sc)
#define DILATION_X ((INDEX)shape.sd)
#endif
#ifndef STRIDE_X
#define STRIDE_X ((INDEX)shape.sb)
#endif
#define PAD_TOP ((INDEX)shape.se)
#define PAD_LEFT ((INDEX)shape.sf)

#define HAS_BIAS (options & 1)
#define HAS_RELU (options & 2)
#define FLIPPED (FILTERS && (options & 4))
#define BORDER (FILTERS ? options >> 3 : CONSTANT)

enum { CONSTANT, NEAREST, REFLECT, MIRROR, WRAP };

#define REAL4 JOIN(REAL, 4)
#define WITHIN(i, count) ((UINDEX)(i) < (UINDEX)(count))

/* Takes the lowest digit, in base `count`, off a work-item's or a work-group's number. */
INLINE INDEX take(UINDEX *number, INDEX count) {
  const UINDEX digit = *number % (UINDEX)count;
  *number /= (UINDEX)count;
  return digit;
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

/* Tap i of `count`, which a true convolution takes from the other end. */
#define TAP(taps, i, count) (taps)[FLIPPED ? (count)-1 - (i) : (i)]

#define BIAS_OF(channel) (HAS_BIAS ? bias[channel] : (REAL)0)

/* The error of a sum of floats grows with its length. So a long one moves on from `part` to `total`
 * now and then, and what that rounds away stays in `part`. */
#define CARRY(type, total, part)                                                                   \
  {                                                                                                \
    const type before = total, after = before + part;                                              \
    part = isfinite(after) ? part - (after - before) : (type)0;                                    \
    total = after;                                                                                 \
  }

/* Counts a step. */
#define IS_TIME_TO_CARRY(steps)                                                                    \
  (CARRY_EVERY > 0 && ++(steps) == CARRY_EVERY ? (steps) = 0, true : false)

/* A scalar or a vector, after the ReLU, which lets NaN through. */
#define RECTIFIED(value) (HAS_RELU ? ((value) < (REAL)0 ? (REAL)0 : (value)) : (value))

/* `lanes` is empty for a scalar. */
#if ROUNDS
#define TO_OUTPUT(value, lanes)                                                                    \
  JOIN(JOIN(JOIN(convert_, OUTPUT), lanes), _sat_rte)((value) != (value) ? (REAL)0 : (value))
#else
#define TO_OUTPUT(value, lanes) JOIN(JOIN(convert_, OUTPUT), lanes)(value)
#endif
