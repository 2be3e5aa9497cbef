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

#if ARANGE && FLOATING
/* `rests` is what REAL lacks of the start and the step. In floats, that would show near zero. */
kernel void arange(global STORED *x, ulong count, REAL start, REAL step, float2 rests) {
  const ulong i = get_global_id(0), low = i % 4096;
  const REAL rest = rests.x + rests.y * i;
  if (i < count)
    x[i] = PACKED((T)(sizeof(REAL) == 8
                          ? start + step * i
                          : fma(step, (REAL)low, fma(step, (REAL)(i - low), start)) + rest));
}
#elif ARANGE
kernel void arange(global STORED *x, ulong count, ulong start, ulong step) {
  if (get_global_id(0) < count)
    x[get_global_id(0)] = start + step * get_global_id(0);
}
#elif UNIFORM && FLOATING
kernel void uniform(global STORED *x, ulong count, ulong seed, T low, T high) {
  const T share = fraction(random_bits(seed, get_global_id(0)));
  const T exact = fma(share, high, fma(-share, low, low));
  STORED value = PACKED(exact);
#if HALF /* round down, or the values next to `high` would be lost and `low` too rare */
  value += UNPACKED(value) <= exact ? 0 : exact < 0 ? 1 : -1;
#endif
  if (get_global_id(0) < count)
    x[get_global_id(0)] = exact >= low && exact < high ? value : PACKED(low);
}
#elif UNIFORM
/* Both ends are included. */
kernel void uniform(global STORED *x, ulong count, ulong seed, T low, T high) {
  const ulong bits = random_bits(seed, get_global_id(0)), choices = (ulong)high - (ulong)low + 1;
  if (get_global_id(0) < count)
    x[get_global_id(0)] = (ulong)low + (choices == 0 ? bits : mul_hi(bits, choices));
}
#elif NORMAL
/* By Box and Muller. */
kernel void normal(global STORED *x, ulong count, ulong seed, T mean, T deviation) {
  const T radius = sqrt(-2 * log(1 - fraction(random_bits(seed, 2 * get_global_id(0)))));
  const T angle = 2 * fraction(random_bits(seed, 2 * get_global_id(0) + 1));
  if (get_global_id(0) < count)
    x[get_global_id(0)] = PACKED(mean + deviation * radius * cospi(angle));
}
#endif
