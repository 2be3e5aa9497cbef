/* What a user's expression in OpenCL C can call, beside division.cl.
 *
 * T          the type that its operands are converted to
 * RESULT     the type that its value is converted to
 * SATURATES  1 if that is an integer type
 * WIDEST     double, or float on a device without it */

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
 * expression these stand in: arguments of two types meet in one, as they would around
 * a plus sign. */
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
