/* The instructions that tensor.cl needs beside those of matmul/tensor_ptx.cl. */

/* Whether a warp can leave out what the others of its work-group do. */
#define WARPS_PART true

INLINE float power_of_2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/* The word of another work-item of the warp. */
INLINE uint of_lane(uint word, uint lane) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
  return word;
}

INLINE bool in_any_lane(bool is_so) {
  uint any;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, -1; "
               "selp.u32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"((uint)is_so));
  return any;
}

INLINE uint to_halves(float low, float high) {
  uint both;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return FORMAT == FLOAT16 ? both : to_bfloat16s(low, high);
}
