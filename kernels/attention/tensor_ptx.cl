/* The instructions that tensor.cl needs beside those of matmul/tensor_ptx.cl. */

/* Whether a warp can leave out what the others of its work-group do. */
#define WARPS_PART true

/* In a form that the compiler knows to be the same in the whole warp. */
INLINE int warp_number(void) {
  int number = (uint)get_local_id(0) / 32;
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(number));
  return number;
}

INLINE float power_of_2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/* The value of the work-item whose place in the warp differs in these bits. */
INLINE float of_neighbour(float value, int bits) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(bits));
  return value;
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

INLINE uint fetch_word(global const uint *from, bool wanted) {
  uint bits = 0;
  asm volatile(IF_WANTED(2) "ld.global.b32 %0, [%1]; }"
               : "+r"(bits)
               : "l"(from), "r"((uint)wanted));
  return bits;
}
