/* What elementwise.cl and reduce.cl share: an expression, and loading its operands.
 *
 * The elements of the broadcast shape are numbered in row-major order, and taken LANES at a time.
 * Unless RANK is 1, LANES divides the innermost extent. An operand is a scalar; or dense, which is
 * laid out in that very order and aligned for vectors; or has rows that are, with any strides
 * between them; or is strided in any way.
 *
 * T           the type that operands are converted to
 * RESULT      the type of the expression
 * FAMILY      of T: SIGNED, UNSIGNED or FLOATING
 * INDEX       uint, or ulong if there are 2^31 elements or more
 * LANES, RANK
 * VARIABLES   "const T x, const T y"
 * EXPRESSION  of them
 * OPERANDS    the kernel's parameters for them, each after a comma
 * LOADS       a SCALAR, a DENSE, a ROWS or a STRIDED for each
 * VALUES      a VALUE for each */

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
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
INLINE T floor_divide(T a, T b) {
  return b == 0 ? a / b : rint((a - modulo(a, b)) / b);
}
#else
INLINE T modulo(T a, T b) {
  const T rest = b == 0 || (FAMILY == SIGNED && b == (T)-1) ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
INLINE T floor_divide(T a, T b) {
  if (b == 0 || (FAMILY == SIGNED && b == (T)-1))
    return b == 0 ? 0 : -(ulong)a;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
#endif

INLINE RESULT lunacl_expression(VARIABLES) {
  return EXPRESSION;
}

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
