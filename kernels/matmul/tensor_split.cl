/* float32's precision on tensor cores, which have no such format.
 *
 * A float is a TF32 number and a rest of under 2^-11 of it. The leading parts are multiplied in
 * TF32. The rests need few digits, so one product in bfloat16 takes both: (x, x's rest) by (w's
 * rest, w). Only the rest of an infinity or a NaN is not finite, so it enters a sum just once.
 * A leading product may pass the whole one. So that it cannot overflow, the weights are halved, and
 * what a step adds is doubled.
 *
 * These replace a float's bits by those of its leading part. */

INLINE void split_pixel(uint *leading, uint *rests) {
  const float whole = as_float(*leading), bounded = bound(whole);
  *leading = to_tf32(as_uint(bounded));
  *rests = to_bfloat16s(bounded, whole - as_float(*leading));
}

INLINE void split_weight(uint *leading, uint *rests) {
  const float whole = as_float(*leading) * 0.5f, bounded = bound(whole);
  *leading = to_tf32(as_uint(bounded));
  *rests = to_bfloat16s(whole - as_float(*leading), bounded);
}
