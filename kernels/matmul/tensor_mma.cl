/* tensor.cl's step with `mma.sync`, on NVIDIA's cards from Ampere on. */

#define SLOTS_IN_USE 1
#define PUBLISH_WEIGHTS

#define MMA(shape, type)                                                                           \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "            \
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                              \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                             \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

/* d += a * b for 16 pixels, a slice and 8 channels. */
INLINE void mma(float *d, const uint *a, const uint *b, int format) {
  if (format == FLOAT16)
    MMA("m16n8k16", "f16");
  else if (format == BFLOAT16)
    MMA("m16n8k16", "bf16");
  else
    MMA("m16n8k8", "tf32");
}

#define WEIGHT_ROW(lane)                                                                           \
  (slot + (product * TILE_C + 8 * eight + (lane) % 8) * 8 + (4 * side + (lane) / 8 ^ (lane) % 8))

/* Adds a step's products, and passes a barrier. Tensor cores round towards zero, which would add up
 * over a long depth. So split floats start each step from zero, with the small products first. */
INLINE void multiply(float sums[BLOCKS][TILE_C / 2], uint operands[PRODUCTS][BLOCKS][4][4],
                     local const uint4 *slot, local uint4 *room) {
  UNROLLED(eight, TILE_C / 8) {
    float fresh[BLOCKS][4] = {{0}};
    UNROLLED(turn, 2 * PRODUCTS) {
      const int product = PRODUCTS - 1 - turn / 2, side = turn % 2;
      uint b[4];
      LOAD_MATRICES(b, WEIGHT_ROW);
      UNROLLED(slice, 2) {
        UNROLLED(block, BLOCKS) {
          mma(IS_SPLIT ? fresh[block] : sums[block] + 4 * eight,
              operands[product][block][2 * side + slice], b + 2 * slice,
              product ? BFLOAT16 : FORMAT);
        }
      }
    }
    UNROLLED(i, IS_SPLIT ? 4 * BLOCKS : 0) {
      float *sum = &sums[i / 4][4 * eight + i % 4];
      *sum = fma(fresh[i / 4][i % 4], 2.0f, *sum);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
