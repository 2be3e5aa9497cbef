/* thin.cl's products, on NVIDIA's cards from Ampere on.
 *
 * MMA_TYPE  "f16" or "bf16" */

#define DECLARE_ENGINE
#define PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" : : "l"(address))

/* Replaces a float by that of the work-item that is four further on. */
#define FROM_NEXT_PIXELS(value)                                                                    \
  asm volatile("shfl.sync.down.b32 %0, %0, 4, 31, 0xffffffff;" : "+f"(value));

#define HALF_OF(sums, pixels, weights, low, high)                                                  \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." MMA_TYPE "." MMA_TYPE ".f32 {%0, %1, %2, %3}, "     \
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                              \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                 \
      : "r"(pixels[0].low), "r"(pixels[1].low), "r"(pixels[0].high), "r"(pixels[1].high),          \
        "r"(weights.low), "r"(weights.high));

/* Adds a warp's products of 16 pixels by 8 columns. A work-item's sums are for two neighbouring
 * columns of its first pixel, and then of its second. */
#define MULTIPLY_ADD(sums, pixels, weights)                                                        \
  { HALF_OF(sums, pixels, weights, x, y) HALF_OF(sums, pixels, weights, z, w) }
