/* Stands in for kernels/conv/thin_mma.cl, so that any driver can run thin.cl. The work-items trade
 * their operands through local memory. */

#define DECLARE_ENGINE local uint4 traded[GROUP][3];
#define FROM_NEXT_PIXELS(value) value = from_next_pixels(value, traded);
#define PREFETCH(address) (void)*(volatile global const INPUT *)(address)
#define MULTIPLY_ADD(sums, pixels, weights) multiply_add(sums, pixels, weights, traded);

INLINE void multiply_add(float *sums, const uint4 *pixels, uint4 weights,
                         local uint4 (*traded)[3]) {
  const int id = get_local_id(0);
  traded[id][0] = pixels[0], traded[id][1] = pixels[1], traded[id][2] = weights;
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
  for (int n = 0; n < 4 * 32; n++) {
    const int i = n / 32, holder = n % 32 / 8, channel = id % 4 * 2 + i % 2;
    local const ushort *a = (local const ushort *)&traded[id / 4 * 4 + holder][i / 2];
    local const ushort *b = (local const ushort *)&traded[id / 32 * 32 + 4 * channel + holder][2];
    sums[i] += READ(a[n % 8]) * READ(b[n % 8]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE float from_next_pixels(float value, local uint4 (*traded)[3]) {
  const int id = get_local_id(0);
  traded[id][0] = as_uint(value);
  barrier(CLK_LOCAL_MEM_FENCE);
  value = as_float(traded[id % 32 < 28 ? id + 4 : id][0].x);
  barrier(CLK_LOCAL_MEM_FENCE);
  return value;
}
