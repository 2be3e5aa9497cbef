/* tensor.cl's step on NVIDIA's Hopper. wgmma.cl comes before this file. */

/* Two warpgroups take turns: one fetches while the other multiplies. So one waits at the barrier
 * before its products and the other after, and the weights of two steps are in use. */
#define TAKES_TURNS (GROUP > 128)
#define SLOTS_IN_USE (TAKES_TURNS ? 2 : 1)

#define PUBLISH_WEIGHTS PUBLISH_STORES

INLINE void barrier_if(bool is_time) {
  asm volatile(IF_WANTED(0) "bar.sync 0; }" : : "r"((uint)is_time) : "memory");
}

/* Adds a step's products, and passes a barrier. Tensor cores round towards zero, which would add up
 * over a long depth. So split floats start each step from zero, with the small products first. */
INLINE void multiply(float sums[BLOCKS][TILE_C / 2], uint operands[PRODUCTS][BLOCKS][4][4],
                     local const uint4 *slot, local uint4 *room) {
  float fresh[BLOCKS][TILE_C / 2];
  const uint first_chunk = (uint)(size_t)slot / 16 % (1 << 14);
  UNROLLED(i, PRODUCTS * BLOCKS * 16) {
    PIN("+r", operands[i / 16 / BLOCKS][i / 16 % BLOCKS][i / 4 % 4][i % 4]);
  }
  if (TAKES_TURNS)
    barrier_if(get_local_id(0) < 128);
  BEGIN_PRODUCTS;
  UNROLLED(turn, 4 * PRODUCTS) {
    const int product = PRODUCTS - 1 - turn / 4, slice = turn % 4;
    UNROLLED(block, BLOCKS) {
      UNROLLED(piece, TILE_C / PIECE) {
        wgmma((IS_SPLIT ? fresh : sums)[block] + piece * PIECE / 2, operands[product][block][slice],
              first_chunk + (product * TILE_C + piece * PIECE) * 8 + 2 * slice, 128, 16,
              product ? BFLOAT16 : FORMAT, !IS_SPLIT || turn > 0);
      }
    }
  }
  COMMIT_PRODUCTS;
  if (TAKES_TURNS)
    barrier_if(get_local_id(0) >= 128);
  AWAIT_PRODUCTS(0);
  EACH_SUM(block, i) {
    PIN("+f", (IS_SPLIT ? fresh : sums)[block][i]);
    if (IS_SPLIT)
      sums[block][i] = fma(fresh[block][i], 2.0f, sums[block][i]);
  }
  if (!TAKES_TURNS)
    barrier(CLK_LOCAL_MEM_FENCE);
}
