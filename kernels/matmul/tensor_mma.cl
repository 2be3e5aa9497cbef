/* tensor.cl's step with `mma.sync`, on NVIDIA's cards from Ampere on. */

#define SLOTS_IN_USE 1
#define PUBLISH_WEIGHTS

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
