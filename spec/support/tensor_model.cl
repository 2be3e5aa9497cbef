/* Stands in for tensor_ptx.cl and an engine, so that any driver can run kernels/matmul/tensor.cl.
 *
 * It is a model of the instructions, from the layouts in NVIDIA's PTX manual. A copy is made at
 * once, and the work-items trade their operands through local memory. */

#define ENGINE_ROOM (GROUP * PRODUCTS * BLOCKS * 4)
#define ALIGNED_FOR_SWIZZLE
#define SLOTS_IN_USE 1
#define PUBLISH_WEIGHTS
#define SETTLE(pointer)
#define ISSUE_LOADS
#define COMMIT_COPIES
#define WAIT_FOR_COPIES(pending)

INLINE uint fetch_element(global const INPUT *from, bool wanted) {
#ifdef HALVES
  return wanted ? *from : 0;
#else
  return wanted ? as_uint(*from) : 0;
#endif
}

/* A card faults on a vector that is not aligned. */
INLINE void fetch_chunk(uint to[4], global const WEIGHT *from, bool wanted) {
  vstore4(!wanted ? 0 : (size_t)from % 16 ? -1 : *(global const uint4 *)from, 0, to);
}

INLINE void start_copy(local INPUT *to, global const INPUT *from, int count, bool wanted) {
  for (int i = 0; i < count; i++)
    to[i] = !wanted ? 0 : (size_t)from % (count * sizeof(INPUT)) ? -1 : from[i];
}

#define LANE ((int)get_local_id(0) % 32)
#define LOAD_MATRICES(to, row_of)                                                                  \
  for (int m = 0; m < 4; m++)                                                                      \
  to[m] = ((local const uint *)row_of(8 * m + LANE / 4))[LANE % 4]
#define LOAD_TURNED_MATRICES(to, row_of)                                                           \
  for (int m = 0; m < 4; m++)                                                                      \
  to[m] = upsample(((local const ushort *)row_of(8 * m + LANE % 4 * 2 + 1))[LANE / 4],             \
                   ((local const ushort *)row_of(8 * m + LANE % 4 * 2))[LANE / 4])

INLINE float bound(float value) {
  return fmin(fmax(value, -LARGEST_BFLOAT16), LARGEST_BFLOAT16);
}

INLINE uint to_tf32(uint bits) {
  return isnan(as_float(bits)) ? 0x7fffe000 : bits + 0x1000 & 0xffffe000;
}

INLINE uint to_bfloat16s(float low, float high) {
  return upsample(to_bfloat16(high), to_bfloat16(low));
}

INLINE uint pair_halves(uint low, uint high) {
  return low | high << 16;
}

/* a * b + c * d. A product of finite numbers does not overflow before it is added. */
INLINE float pair_product(float a, float b, float c, float d) {
  return isfinite(c) && isfinite(d) && !(isfinite(a) && isfinite(b)) ? a * b : fma(a, b, c * d);
}

INLINE float word_product(uint a, uint b, int format) {
  if (format == FLOAT16)
    return from_float16(a) * from_float16(b) + from_float16(a >> 16) * from_float16(b >> 16);
  if (format == BFLOAT16)
    return pair_product(from_bfloat16(a), from_bfloat16(b), from_bfloat16(a >> 16),
                        from_bfloat16(b >> 16));
  return as_float(a & 0xffffe000) * as_float(b & 0xffffe000);
}

INLINE void multiply(float sums[BLOCKS][TILE_C / 2], uint operands[PRODUCTS][BLOCKS][4][4],
                     local const uint4 *slot, local uint4 *room) {
  enum { WORDS = PRODUCTS * BLOCKS * 16 };
  const int id = get_local_id(0);
  local uint *traded = (local uint *)room;
  for (int i = 0; i < WORDS; i++)
    traded[id * WORDS + i] = operands[i / 16 / BLOCKS][i / 16 % BLOCKS][i / 4 % 4][i % 4];
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
  for (int n = 0; n < BLOCKS * TILE_C / 2; n++) {
    const int block = n / (TILE_C / 2), i = n % (TILE_C / 2);
    const int channel = i / 4 * 8 + id % 4 * 2 + i % 2;
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < 32 * PRODUCTS; k++) {
      const int product = k / 32, chunk = k % 32 / 4, word = k % 4;
      const uint a = traded[(id / 4 * 4 + word) * WORDS + (product * BLOCKS + block) * 16 +
                            chunk * 2 + i / 2 % 2];
      local const uint4 *row = slot + (product * TILE_C + channel) * 8;
      const uint b = ((local const uint *)(row + (chunk ^ channel % 8)))[word];
      sum += word_product(a, b, product ? BFLOAT16 : FORMAT);
    }
    sums[block][i] = fma(sum, IS_SPLIT ? 2.0f : 1.0f, sums[block][i]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
