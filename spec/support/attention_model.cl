/* With tensor_model.cl, this stands in for the instructions of kernels/attention/tensor_ptx.cl.
 *
 * The work-items trade their operands through `traded`, for which attention_variants.lua gives each
 * function on the way a parameter. All of them must reach its barriers, so none skips any work. */

#define WARPS_PART false
#define WARP_WORD(lane, i) traded[(get_local_id(0) / 32 * 32 + (lane)) * 6 + (i)]

INLINE float power_of_2(float x) {
  return exp2(x);
}

INLINE uint to_halves(float low, float high) {
  return FORMAT == FLOAT16 ? upsample(to_float16(high), to_float16(low)) : to_bfloat16s(low, high);
}

INLINE uint of_lane(uint word, uint lane) {
  WARP_WORD(LANE, 0) = word;
  barrier(CLK_LOCAL_MEM_FENCE);
  word = WARP_WORD(lane, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  return word;
}

/* Of the whole work-group, which is as good to the kernel. */
INLINE bool in_any_lane(bool is_so) {
  WARP_WORD(LANE, 0) = is_so;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int item = 0; item < GROUP; item++)
    is_so |= traded[item * 6];
  barrier(CLK_LOCAL_MEM_FENCE);
  return is_so;
}

INLINE void mma(float *d, const uint *a, const uint *b, int format) {
  for (int i = 0; i < 6; i++)
    WARP_WORD(LANE, i) = i < 4 ? a[i] : b[i - 4];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 4; i++) {
    for (int word = 0; word < 8; word++)
      d[i] += word_product(WARP_WORD(LANE / 4 * 4 + word % 4, word / 4 * 2 + i / 2),
                           WARP_WORD((LANE % 4 * 2 + i % 2) * 4 + word % 4, 4 + word / 4), format);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
