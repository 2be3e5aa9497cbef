/* tensor.cl's two products with `wgmma`, for halves on NVIDIA's Hopper. A team is one warpgroup,
 * BLOCKS is 1, and KEYS is 64. matmul/wgmma.cl comes before this file, with pieces that are whole
 * panels of the values. */

#define MEET                                                                                       \
  PUBLISH_STORES;                                                                                  \
  asm volatile("bar.sync 0;" : : : "memory")

/* After the last keys it multiplies what is left in the tile, since a branch would cost more. */
#define MAY_REST false

#define CHUNK_NUMBER(pointer) ((uint)(size_t)(pointer) / 16 % (1 << 14))

INLINE void await_products(State states[BLOCKS], float scores[BLOCKS][KEYS / 2]) {
  AWAIT_PRODUCTS(0);
  UNROLLED(i, KEYS / 2) {
    PIN("+f", scores[0][i]);
  }
  UNROLLED(i, WIDTH / 2) {
    PIN("+f", states[0].sums[i]);
  }
}

/* The instruction for the scores has another width than that for the sums. */
#if FORMAT == FLOAT16
#define SCORE_TYPES "k16.f32.f16.f16 "
#else
#define SCORE_TYPES "k16.f32.bf16.bf16 "
#endif
#define SCORE_SLICE(adds)                                                                          \
  asm volatile(HOPPER("wgmma.mma_async.sync.aligned.m64n64" SCORE_TYPES "{" NAMES_32               \
                      "}, {%32, %33, %34, %35}, %36, " #adds ", 1, 1, 0;")                         \
               : THIRTY_TWO(scores[0], 0)                                                          \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor))

INLINE void score(float scores[BLOCKS][KEYS / 2], uint queries[BLOCKS][SLICES][4],
                  local const uint4 *tile) {
  UNROLLED(i, KEYS / 2) {
    PIN("=f", scores[0][i]);
  }
  BEGIN_PRODUCTS;
  UNROLLED(slice, SLICES) {
    const uint *a = queries[0][slice], swizzle = PANEL(DEPTH) == 8 ? 1 : 2;
    const uint chunk = CHUNK_NUMBER(tile) + CHUNK_AT(DEPTH, 0, 2 * slice);
    const ulong descriptor = upsample(swizzle << 30 | 8 * PANEL(DEPTH), (1 << 16) + chunk);
    if (slice == 0)
      SCORE_SLICE(0);
    else
      SCORE_SLICE(1);
  }
  COMMIT_PRODUCTS;
}

INLINE void weigh(State states[BLOCKS], uint shares[BLOCKS][SHARE_WORDS], local const uint4 *tile) {
  UNROLLED(i, SHARE_WORDS) {
    PIN("+r", shares[0][i]);
  }
  UNROLLED(i, WIDTH / 2) {
    PIN("+f", states[0].sums[i]);
  }
  BEGIN_PRODUCTS;
  UNROLLED(slice, KEYS / 16) {
    UNROLLED(piece, WIDTH / PIECE) {
      const uint chunk = CHUNK_NUMBER(tile) + CHUNK_AT(WIDTH, 16 * slice, piece * PIECE / 8);
      wgmma(states[0].sums + piece * PIECE / 2, shares[0] + 4 * slice, chunk, 16 * PANEL(WIDTH),
            16 * PANEL(WIDTH) * STEP, FORMAT, 1);
    }
  }
}
