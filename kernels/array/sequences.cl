/* Arrays made from each element's number alone, so that they do not depend on the launch.
 *
 * T         the type that elements are made in
 * STORED    the type that holds them; PACKED gives that, and UNPACKED a T again
 * REAL      float or double, for arithmetic that is not exact
 * FLOATING  1 if T is float or double
 * HALF      1 for float16 and bfloat16
 * ARANGE, UNIFORM, NORMAL  whichever is 1 is the kernel */

/* SplitMix64's output function. */
static ulong scramble(ulong z) {
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9UL;
  z = (z ^ z >> 27) * 0x94D049BB133111EBUL;
  return z ^ z >> 31;
}

static ulong random_bits(ulong seed, ulong number) {
  return scramble(scramble(seed) + (number + 1) * 0x9E3779B97F4A7C15UL);
}

#if FLOATING
/* From 0 up to but not including 1, with every bit that T holds. */
static T fraction(ulong bits) {
  const int digits = sizeof(T) == 4 ? 24 : 53;
  return (T)(bits >> (64 - digits)) / (T)(1UL << digits);
}
#endif

typedef struct {
  FIRST(x)
} Job;

#if ARANGE && FLOATING
/* The rests are what REAL lacks of the start and the step. In floats, that would show near zero. */
KERNEL arange(Job job, global STORED *x, ulong count, REAL start, REAL step, float start_rest,
              float step_rest) {
  MOVE_TO_FIRST(x)
  const ulong i = ITEM_NUMBER, low = i % 4096;
  const REAL rest = start_rest + step_rest * i;
  if (i < count)
    x[i] = PACKED((T)(sizeof(REAL) == 8
                          ? start + step * i
                          : fma(step, (REAL)low, fma(step, (REAL)(i - low), start)) + rest));
}
#elif ARANGE
KERNEL arange(Job job, global STORED *x, ulong count, ulong start, ulong step) {
  MOVE_TO_FIRST(x)
  if (ITEM_NUMBER < count)
    x[ITEM_NUMBER] = start + step * ITEM_NUMBER;
}
#elif UNIFORM && FLOATING
KERNEL uniform(Job job, global STORED *x, ulong count, ulong seed, T low, T high) {
  MOVE_TO_FIRST(x)
  const T share = fraction(random_bits(seed, ITEM_NUMBER));
  const T exact = fma(share, high, fma(-share, low, low));
  STORED value = PACKED(exact);
#if HALF /* round down, or the values next to `high` would be lost and `low` too rare */
  value += UNPACKED(value) <= exact ? 0 : exact < 0 ? 1 : -1;
#endif
  if (ITEM_NUMBER < count)
    x[ITEM_NUMBER] = exact >= low && exact < high ? value : PACKED(low);
}
#elif UNIFORM
/* Both ends are included. */
KERNEL uniform(Job job, global STORED *x, ulong count, ulong seed, T low, T high) {
  MOVE_TO_FIRST(x)
  const ulong bits = random_bits(seed, ITEM_NUMBER), choices = (ulong)high - (ulong)low + 1;
  if (ITEM_NUMBER < count)
    x[ITEM_NUMBER] = (ulong)low + (choices == 0 ? bits : mul_hi(bits, choices));
}
#elif NORMAL
/* By Box and Muller. */
KERNEL normal(Job job, global STORED *x, ulong count, ulong seed, T mean, T deviation) {
  MOVE_TO_FIRST(x)
  const T radius = sqrt(-2 * log(1 - fraction(random_bits(seed, 2 * ITEM_NUMBER))));
  const T angle = 2 * fraction(random_bits(seed, 2 * ITEM_NUMBER + 1));
  if (ITEM_NUMBER < count)
    x[ITEM_NUMBER] = PACKED(mean + deviation * radius * cospi(angle));
}
#endif
