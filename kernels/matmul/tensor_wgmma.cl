/* tensor.cl's step with `wgmma`, on NVIDIA's Hopper.
 *
 * The driver builds for sm_90, which lacks these instructions. So they stand in comments, which
 * lunacl.runtime.compiler uncovers in the PTX before it builds that for sm_90a. */

#define HOPPER(instruction) "//sm_90a " instruction "\n"

/* Two warpgroups take turns: one fetches while the other multiplies. So one waits at the barrier
 * before its products and the other after, and the weights of two steps are in use. */
#define TAKES_TURNS (GROUP > 128)
#define SLOTS_IN_USE (TAKES_TURNS ? 2 : 1)

/* The tensor cores see local memory only after this. */
#define PUBLISH_WEIGHTS asm volatile("fence.proxy.async.shared::cta;" : : : "memory")

#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define EIGHT(d, i) FOUR(d, i), FOUR(d, i + 4)
#define THIRTY_TWO(d, i) EIGHT(d, i), EIGHT(d, i + 8), EIGHT(d, i + 16), EIGHT(d, i + 24)
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_16 NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32                                                                                   \
  NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_48                                                                                   \
  NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_64                                                                                   \
  NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

/* One instruction makes PIECE channels, and numbers its other operands after their sums. */
#if TILE_C % 128 == 0
#define PIECE 128
#define SUMS(d) THIRTY_TWO(d, 0), THIRTY_TWO(d, 32)
#define REGISTERS "{" NAMES_64 "}, {%64, %65, %66, %67}, %68"
#define ADDS "%69"
#elif TILE_C % 96 == 0
#define PIECE 96
#define SUMS(d) THIRTY_TWO(d, 0), EIGHT(d, 32), EIGHT(d, 40)
#define REGISTERS "{" NAMES_48 "}, {%48, %49, %50, %51}, %52"
#define ADDS "%53"
#elif TILE_C % 64 == 0
#define PIECE 64
#define SUMS(d) THIRTY_TWO(d, 0)
#define REGISTERS "{" NAMES_32 "}, {%32, %33, %34, %35}, %36"
#define ADDS "%37"
#elif TILE_C % 32 == 0
#define PIECE 32
#define SUMS(d) EIGHT(d, 0), EIGHT(d, 8)
#define REGISTERS "{" NAMES_16 "}, {%16, %17, %18, %19}, %20"
#define ADDS "%21"
#else
#define PIECE 16
#define SUMS(d) EIGHT(d, 0)
#define REGISTERS "{" NAMES_8 "}, {%8, %9, %10, %11}, %12"
#define ADDS "%13"
#endif

#define QUOTED(text) #text
#define SPELT(macro) QUOTED(macro)
#define WGMMA(depth, type, more)                                                                   \
  asm volatile(HOPPER("{ .reg .pred p; setp.ne.u32 p, " ADDS ", 0; wgmma.mma_async.sync.aligned"   \
                      ".m64n" SPELT(PIECE) depth ".f32." type "." type " " REGISTERS               \
                                                 ", p, 1, 1" more "; }")                           \
               : SUMS(d)                                                                           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "r"(adds))

/* Starts d = a * weights, or d += a * weights, for 64 pixels, a slice and a piece. */
INLINE void wgmma(float *d, const uint *a, uint chunk, int format, uint adds) {
  /* Rows are swizzled in 128 bytes, and each 8 of them lie 64 chunks after the last. */
  const ulong descriptor = upsample(1u << 30 | 64, 1u << 16 | chunk);
  if (format == FLOAT16)
    WGMMA("k16", "f16", ", 0");
  else if (format == BFLOAT16)
    WGMMA("k16", "bf16", ", 0");
  else
    WGMMA("k8", "tf32", "");
}

INLINE void barrier_if(bool is_time) {
  asm volatile(IF_WANTED(0) "bar.sync 0; }" : : "r"((uint)is_time) : "memory");
}

/* Keeps the compiler from moving work on a register across the instructions around it. */
#define PIN(constraint, value) asm volatile("" : constraint(value) : : "memory")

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
  asm volatile(HOPPER("wgmma.fence.sync.aligned;") : : : "memory");
  UNROLLED(turn, 4 * PRODUCTS) {
    const int product = PRODUCTS - 1 - turn / 4, slice = turn % 4;
    UNROLLED(block, BLOCKS) {
      UNROLLED(piece, TILE_C / PIECE) {
        wgmma((IS_SPLIT ? fresh : sums)[block] + piece * PIECE / 2, operands[product][block][slice],
              first_chunk + (product * TILE_C + piece * PIECE) * 8 + 2 * slice,
              product ? BFLOAT16 : FORMAT, !IS_SPLIT || turn > 0);
      }
    }
  }
  asm volatile(HOPPER("wgmma.commit_group.sync.aligned;") : : : "memory");
  if (TAKES_TURNS)
    barrier_if(get_local_id(0) >= 128);
  asm volatile(HOPPER("wgmma.wait_group.sync.aligned 0;") : : : "memory");
  EACH_SUM(block, i) {
    PIN("+f", (IS_SPLIT ? fresh : sums)[block][i]);
    if (IS_SPLIT)
      sums[block][i] = fma(fresh[block][i], 2.0f, sums[block][i]);
  }
  if (!TAKES_TURNS)
    barrier(CLK_LOCAL_MEM_FENCE);
}
