/* float16 and bfloat16 to and from their bits. Every device has these, with cl_khr_fp16 or not. */

INLINE float from_float16(ushort bits) {
  return vload_half(0, (const half *)&bits);
}

INLINE ushort to_float16(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half *)&bits);
  return bits;
}

INLINE float from_bfloat16(ushort bits) {
  return as_float((uint)bits << 16);
}

INLINE ushort to_bfloat16(float value) {
  const uint bits = as_uint(value);
  return value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

#ifdef cl_khr_fp64
/* A float that rounds to the same float16 as the double: cut, and made odd if
 * that lost anything. */
INLINE float without_ties(double value) {
  const float near = value;
  return as_float((as_uint(near) - (fabs(near) > fabs(value))) | (near != value));
}
#endif
