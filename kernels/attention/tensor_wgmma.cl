/* tensor.cl's two products with `wgmma`, for halves on NVIDIA's Hopper. BLOCKS is 1, and KEYS a
 * multiple of 64. The instructions stand in comments, as in matmul/tensor_wgmma.cl. */

#define HOPPER(instruction) "//sm_90a " instruction "\n"

#define CREW 4
#define PUBLISH_TILES asm volatile("fence.proxy.async.shared::cta;" : : : "memory")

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

#define START_PRODUCTS asm volatile(HOPPER("wgmma.fence.sync.aligned;") : : : "memory")
#define COMMIT_PRODUCTS asm volatile(HOPPER("wgmma.commit_group.sync.aligned;") : : : "memory")

INLINE void await_sums(float *sums, int count) {
  asm volatile(HOPPER("wgmma.wait_group.sync.aligned 0;") : : : "memory");
  UNROLLED(i, count) {
    PIN("+f", sums[i]);
  }
}

#define await_products(products) await_sums(products[0], KEYS / 2)

INLINE void score(float scores[1][KEYS / 2], uint queries[1][SLICES][4], local const uint4 *tile) {
  START_PRODUCTS;
  UNROLLED(slice, SLICES) {
    UNROLLED(piece, KEYS / 64) {
      const ulong descriptor =
          descriptor_of(tile, CHUNK_AT(DEPTH, 64 * piece, 2 * slice), PANEL(DEPTH));
      const uint *a = queries[0][slice], adds = slice > 0;
      float *d = scores[0] + 32 * piece;
      WGMMA_64(0);
    }
  }
  COMMIT_PRODUCTS;
}

INLINE void weigh(float sums[1][WIDTH / 2], float shares[1][KEYS / 2], local const uint4 *tile) {
  uint words[KEYS / 4];
  UNROLLED(i, KEYS / 4) {
    words[i] = to_halves(shares[0][2 * i], shares[0][2 * i + 1]);
    PIN("+r", words[i]);
  }
  UNROLLED(i, WIDTH / 2) {
    PIN("+f", sums[0][i]);
  }
  START_PRODUCTS;
  UNROLLED(slice, KEYS / 16) {
    UNROLLED(panel, WIDTH / 8 / PANEL(WIDTH)) {
      const int chunk = CHUNK_AT(WIDTH, 16 * slice, panel * PANEL(WIDTH));
      const ulong descriptor = descriptor_of(tile, chunk, PANEL(WIDTH));
      const uint *a = words + 4 * slice, adds = 1;
      float *d = sums[0] + 4 * PANEL(WIDTH) * panel;
#if PANEL(WIDTH) == 8
      WGMMA_64(1);
#else
      WGMMA_32(1);
#endif
    }
  }
  COMMIT_PRODUCTS;
  await_sums(sums[0], WIDTH / 2);
}
