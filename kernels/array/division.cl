/* Division that rounds down, as in Lua and NumPy. An integer divided by zero is zero. A program has
 * this file once for each type that it divides.
 *
 * T       that type
 * FAMILY  its letter: 'i', 'u', 'b' or 'f' */

#define modulo JOIN(modulo_, T)
#define floor_divide JOIN(floor_divide_, T)
#define safe_divisor JOIN(safe_divisor_, T)

#if FAMILY == 'f'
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
/* A CPU traps on the two divisors that this replaces, even in a lane whose result is not used. */
INLINE T safe_divisor(T b) {
  return b == 0 || (FAMILY == 'i' && b == (T)-1) ? 1 : b;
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
