/* tensor.cl's two products with `wgmma`, for halves on NVIDIA's Hopper. KEYS is 64 or 128.
 * matmul/wgmma.cl comes before this file, with pieces that are whole panels of the values.
 *
 * One block's softmax runs during the other's products. Two warpgroups take turns likewise: one
 * meets the barrier before its softmax, and the other after. */

#define MEET                                                                                       \
  PUBLISH_STORES;                                                                                  \
  asm volatile("bar.sync 0;" : : : "memory")
#define MEETS_EARLY(warp) (EARLY || GROUP > 128 && BLOCKS == 1 && (warp) >= 4)
#define MAY_REST false

#define CHUNK_NUMBER(pointer) ((uint)(size_t)(pointer) / 16 % (1 << 14))

/* Waits for a block's products, while those of so many later blocks may go on. */
INLINE void await_block(State states[BLOCKS], float scores[BLOCKS][KEYS / 2], int block,
                        int pending) {
  if (pending)
    AWAIT_PRODUCTS(1);
  else
    AWAIT_PRODUCTS(0);
  UNROLLED(i, KEYS / 2) {
    PIN("+f", scores[block][i]);
  }
  UNROLLED(i, WIDTH / 2) {
    PIN("+f", states[block].sums[i]);
  }
}

/* The instruction for the scores has another width than that for the sums. */
#if KEYS == 64
#define SCORES(d) THIRTY_TWO(d, 0)
#define SCORE_REGISTERS "{" NAMES_32 "}, {%32, %33, %34, %35}, %36, %37"
#else
#define SCORES(d) THIRTY_TWO(d, 0), THIRTY_TWO(d, 32)
#define SCORE_REGISTERS "{" NAMES_64 "}, {%64, %65, %66, %67}, %68, %69"
#endif
#if FORMAT == FLOAT16
#define SCORE_TYPES "k16.f32.f16.f16 "
#else
#define SCORE_TYPES "k16.f32.bf16.bf16 "
#endif
#define SCORE_SLICE(adds)                                                                          \
  asm volatile(HOPPER("wgmma.mma_async.sync.aligned.m64n" SPELT(KEYS) SCORE_TYPES SCORE_REGISTERS  \
                      ", 1, 1, 0;")                                                                \
               : SCORES(scores[block])                                                             \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "n"(adds))

/* After the last keys it multiplies what is left in the tile, since a branch would cost more. */
INLINE void score(float scores[BLOCKS][KEYS / 2], uint queries[BLOCKS][SLICES][4], int block,
                  local const uint4 *tile, bool is_wanted) {
  UNROLLED(i, KEYS / 2) {
    PIN("=f", scores[block][i]);
  }
  BEGIN_PRODUCTS;
  UNROLLED(slice, SLICES) {
    const uint *a = queries[block][slice], swizzle = PANEL(DEPTH) == 8 ? 1 : 2;
    const uint chunk = CHUNK_NUMBER(tile) + CHUNK_AT(DEPTH, 0, 2 * slice);
    const ulong descriptor = upsample(swizzle << 30 | 8 * PANEL(DEPTH), (1 << 16) + chunk);
    if (slice == 0)
      SCORE_SLICE(0);
    else
      SCORE_SLICE(1);
  }
  COMMIT_PRODUCTS;
}

INLINE void weigh(State states[BLOCKS], uint shares[BLOCKS][SHARE_WORDS], int block,
                  local const uint4 *tile) {
  UNROLLED(i, SHARE_WORDS) {
    PIN("+r", shares[block][i]);
  }
  UNROLLED(i, WIDTH / 2) {
    PIN("+f", states[block].sums[i]);
  }
  BEGIN_PRODUCTS;
  UNROLLED(slice, KEYS / 16) {
    UNROLLED(piece, WIDTH / PIECE) {
      const uint chunk = CHUNK_NUMBER(tile) + CHUNK_AT(WIDTH, 16 * slice, piece * PIECE / 8);
      wgmma(states[block].sums + piece * PIECE / 2, shares[block] + 4 * slice, chunk,
            16 * PANEL(WIDTH), 16 * PANEL(WIDTH) * STEP, FORMAT, 1);
    }
  }
}
