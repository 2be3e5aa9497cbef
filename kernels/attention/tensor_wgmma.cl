/* tensor.cl's two products with `wgmma`, for halves on NVIDIA's Hopper. KEYS is a multiple of 64.
 * The instructions stand in comments, as in matmul/tensor_wgmma.cl.
 *
 * One block's softmax runs during the other's products. Two warpgroups take turns likewise: one
 * meets the barrier before its softmax, and the other after. */

#define HOPPER(instruction) "//sm_90a " instruction "\n"

/* The tensor cores see local memory only after the fence. */
#define MEET asm volatile("fence.proxy.async.shared::cta; bar.sync 0;" : : : "memory")
#define MEETS_EARLY(warp) (GROUP > 128 && BLOCKS == 1 && (warp) >= 4)
#define MAY_REST false

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32                                                                                   \
  NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"

#if FORMAT == FLOAT16
#define TYPES ".f32.f16.f16 "
#else
#define TYPES ".f32.bf16.bf16 "
#endif

#define WGMMA(columns, registers, adds_name, is_turned, ...)                                       \
  asm volatile(HOPPER("{ .reg .pred p; setp.ne.u32 p, " adds_name ", 0; "                          \
                      "wgmma.mma_async.sync.aligned.m64n" #columns "k16" TYPES registers           \
                      ", p, 1, 1, " #is_turned "; }")                                              \
               : __VA_ARGS__                                                                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "r"(adds))
#define WGMMA_32(is_turned)                                                                        \
  WGMMA(32, "{" NAMES_16 "}, {%16, %17, %18, %19}, %20", "%21", is_turned, SIXTEEN(0))
#define WGMMA_64(is_turned)                                                                        \
  WGMMA(64, "{" NAMES_32 "}, {%32, %33, %34, %35}, %36", "%37", is_turned, SIXTEEN(0), SIXTEEN(16))

/* Names the swizzle of a panel, and the chunks from each 8 of its rows to the next. */
INLINE ulong descriptor_of(local const uint4 *tile, int chunk, uint panel) {
  const uint first = (uint)(size_t)tile / 16 % (1 << 14) + chunk;
  return upsample((panel == 8 ? 1u : 2u) << 30 | 8 * panel, 8 * panel << 16 | first);
}

/* Keeps the compiler from moving work on a register across the instructions around it. */
#define PIN(constraint, value) asm volatile("" : constraint(value) : : "memory")

/* Waits for a block's products, while those of so many later blocks may go on. */
INLINE void await_block(State states[BLOCKS], float scores[BLOCKS][KEYS / 2], int block,
                        int pending) {
  if (pending)
    asm volatile(HOPPER("wgmma.wait_group.sync.aligned 1;") : : : "memory");
  else
    asm volatile(HOPPER("wgmma.wait_group.sync.aligned 0;") : : : "memory");
  UNROLLED(i, KEYS / 2) {
    PIN("+f", scores[block][i]);
  }
  UNROLLED(i, WIDTH / 2) {
    PIN("+f", states[block].sums[i]);
  }
}

#define START_PRODUCTS asm volatile(HOPPER("wgmma.fence.sync.aligned;") : : : "memory")

/* After the last keys it multiplies what is left in the tile, since a branch would cost more. */
INLINE void score(float scores[BLOCKS][KEYS / 2], uint queries[BLOCKS][SLICES][4], int block,
                  local const uint4 *tile, bool is_wanted) {
  UNROLLED(i, KEYS / 2) {
    PIN("=f", scores[block][i]);
  }
  START_PRODUCTS;
  UNROLLED(slice, SLICES) {
    UNROLLED(piece, KEYS / 64) {
      const ulong descriptor =
          descriptor_of(tile, CHUNK_AT(DEPTH, 64 * piece, 2 * slice), PANEL(DEPTH));
      const uint *a = queries[block][slice], adds = slice > 0;
      float *d = scores[block] + 32 * piece;
      WGMMA_64(0);
    }
  }
  asm volatile(HOPPER("wgmma.commit_group.sync.aligned;") : : : "memory");
}

INLINE void weigh(State states[BLOCKS], uint shares[BLOCKS][SHARE_WORDS], int block,
                  local const uint4 *tile) {
  UNROLLED(i, SHARE_WORDS) {
    PIN("+r", shares[block][i]);
  }
  UNROLLED(i, WIDTH / 2) {
    PIN("+f", states[block].sums[i]);
  }
  START_PRODUCTS;
  UNROLLED(slice, KEYS / 16) {
    UNROLLED(panel, WIDTH / 8 / PANEL(WIDTH)) {
      const int chunk = CHUNK_AT(WIDTH, 16 * slice, panel * PANEL(WIDTH));
      const ulong descriptor = descriptor_of(tile, chunk, PANEL(WIDTH));
      const uint *a = shares[block] + 4 * slice, adds = 1;
      float *d = states[block].sums + 4 * PANEL(WIDTH) * panel;
#if PANEL(WIDTH) == 8
      WGMMA_64(1);
#else
      WGMMA_32(1);
#endif
    }
  }
}
