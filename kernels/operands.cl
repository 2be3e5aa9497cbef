/* What elementwise.cl and reduce.cl share: an expression, and loading its operands.
 *
 * The elements of the broadcast shape are numbered in row-major order, and taken LANES at a time.
 * Unless RANK is 1, LANES divides the innermost extent. An operand is a scalar; or dense, which is
 * laid out in that very order and aligned for vectors; or has rows that are, with any strides
 * between them; or is strided in any way.
 *
 * T           the type that operands are converted to
 * RESULT      the type that the expression's value is converted to
 * SATURATES   1 if that is an integer type
 * WIDEST      double, or float on a device without it
 * FAMILY      of T: SIGNED, UNSIGNED or FLOATING
 * INDEX       uint, or ulong if there are 2^31 elements or more
 * LANES, RANK
 * OPERANDS    the kernel's parameters for them, each after a comma
 * LOADS       a SCALAR, a DENSE, a ROWS or a STRIDED for each
 * VALUES      a VALUE for each
 *
 * The function lunacl_expression, of those values, stands between this file and the next. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define SIGNED 0
#define UNSIGNED 1
#define FLOATING 2

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define INLINE static inline __attribute__((always_inline))
#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; lane++)

#if LANES == 1
#define VECTOR_OF(type) type
#else
#define VECTOR_OF(type) JOIN(type, LANES)
#endif

#define LANES_OF(type)                                                                             \
  union {                                                                                          \
    VECTOR_OF(type) all;                                                                           \
    type lane[LANES];                                                                              \
  }

/* Division rounds down, as in Lua and NumPy. An integer divided by zero is zero. */
#if FAMILY == FLOATING
INLINE T modulo(T a, T b) {
  const T rest = fmod(a, b);
  return rest == 0 ? copysign((T)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}
INLINE T floor_divide(T a, T b) {
  const T rest = fmod(a, b);
  const T near = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? (T)1 : (T)0);
  const T below = floor(near);
  return b == 0                ? a / b
         : near == 0           ? copysign((T)0, a / b)
         : near - below > 0.5f ? below + 1
                               : below;
}
#else
/* C leaves the overflow of signed integers undefined. Unsigned ones wrap, with the same bits. */
#define WRAPPING(x) __builtin_choose_expr(sizeof(T) == 8, (ulong)(x), (uint)(x))

/* A CPU traps on the two divisors that this replaces, even in a lane whose result is not used. */
INLINE T safe_divisor(T b) {
  return b == 0 || (FAMILY == SIGNED && b == (T)-1) ? 1 : b;
}
INLINE T modulo(T a, T b) {
  const T rest = a % safe_divisor(b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
INLINE T floor_divide(T a, T b) {
  const T divisor = safe_divisor(b);
  const T quotient = a / divisor - (a % divisor != 0 && (a < 0) != (b < 0));
  return b == 0 ? 0 : divisor != b ? (T)-WRAPPING(a) : quotient;
}
#endif

/* NaN wins. */
INLINE T minimum(T a, T b) {
  return a < b || a != a ? a : b;
}
INLINE T maximum(T a, T b) {
  return a > b || a != a ? a : b;
}

/* C leaves a float outside an integer type's range undefined. Here it saturates, and NaN is 0. */
#define RESULT_FROM(type, converted)                                                               \
  INLINE RESULT __attribute__((overloadable)) lunacl_result(type value) {                          \
    return converted;                                                                              \
  }
#if SATURATES
/* Mesa's compiler crashes on char if NaN is dealt with after the conversion. */
#define FROM_FLOAT JOIN(JOIN(convert_, RESULT), _sat)(value != value ? 0 : value)
#else
#define FROM_FLOAT value
#endif
RESULT_FROM(int, value)
RESULT_FROM(uint, value)
RESULT_FROM(long, value)
RESULT_FROM(ulong, value)
RESULT_FROM(float, FROM_FLOAT)
#ifdef cl_khr_fp64
RESULT_FROM(double, FROM_FLOAT)
#endif

/* OpenCL C finds max(x, 0) of a float ambiguous, and fabs(x - y) of integers. In a user's
 * expression these stand in: arguments of two types meet in one, as they would around a plus sign.
 */
#define MET(a, b)                                                                                  \
  __builtin_choose_expr(__builtin_types_compatible_p(__typeof__(a), __typeof__(b)), a,             \
                        (__typeof__((a) + (b)))(a))
#define ON_PAIR(function, a, b)                                                                    \
  ({                                                                                               \
    const __auto_type lunacl_a = (a);                                                              \
    const __auto_type lunacl_b = (b);                                                              \
    function(MET(lunacl_a, lunacl_b), MET(lunacl_b, lunacl_a));                                    \
  })
#define lunacl_max(a, b) ON_PAIR(max, a, b)
#define lunacl_min(a, b) ON_PAIR(min, a, b)
#define lunacl_clamp(x, low, high)                                                                 \
  ({                                                                                               \
    const __auto_type lunacl_x = (x);                                                              \
    const __auto_type lunacl_a = (low);                                                            \
    const __auto_type lunacl_b = (high);                                                           \
    clamp(MET(lunacl_x, MET(lunacl_a, lunacl_b)), MET(MET(lunacl_a, lunacl_b), lunacl_x),          \
          MET(MET(lunacl_b, lunacl_a), lunacl_x));                                                 \
  })
#define lunacl_fabs(x)                                                                             \
  ({                                                                                               \
    const __auto_type lunacl_x = (x);                                                              \
    fabs(lunacl_x *__builtin_choose_expr(__builtin_classify_type(lunacl_x) == 1, (WIDEST)1, 1));   \
  })

typedef union {
  long16 all;
  long axis[16];
} Axes;

/* Axes are listed from the innermost. */
INLINE long place_of(INDEX at, long16 extents, long16 strides) {
  const Axes extent = {extents}, stride = {strides};
  long place = 0;
#pragma unroll
  for (int axis = 0; axis < RANK - 1; axis++) {
    place += at % (INDEX)extent.axis[axis] * stride.axis[axis];
    at /= (INDEX)extent.axis[axis];
  }
  return place + at * stride.axis[RANK - 1];
}

/* These load the elements from `at` on, of which `valid` exist. The other lanes repeat the last. */
#define DENSE(i, type)                                                                             \
  LANES_OF(type) loaded##i;                                                                        \
  if (valid == LANES)                                                                              \
    loaded##i.all = *(global const VECTOR_OF(type) *)(operand##i + first##i + at);                 \
  else                                                                                             \
    EACH_LANE loaded##i.lane[lane] = operand##i[first##i + at + min(lane, valid - 1)];

#define ROWS(i, type)                                                                              \
  const LANES_OF(type) loaded##i = {*(                                                             \
      global const VECTOR_OF(type) *)(operand##i + first##i + place_of(at, extents, strides##i))};

#define STRIDED(i, type)                                                                           \
  LANES_OF(type) loaded##i;                                                                        \
  const long place##i = first##i + place_of(at, extents, strides##i);                              \
  EACH_LANE loaded##i.lane[lane] = operand##i[place##i + min(lane, valid - 1) * strides##i.s0];

#define SCALAR(i, type) const LANES_OF(type) loaded##i = {(VECTOR_OF(type))(operand##i)};

#define VALUE(i) (T) loaded##i.lane[lane]
