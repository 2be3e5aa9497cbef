/* What tensor.cl and the files of its instructions both need. See tensor.cl. */

#define TF32 1
#define SPLIT 2
#define FLOAT16 3
#define BFLOAT16 4

#define IS_SPLIT (FORMAT == SPLIT)

/* A slot has a tile for each of the products. It is counted in chunks of 16 bytes. */
#define PRODUCTS (IS_SPLIT ? 2 : 1)
#define SLOT (PRODUCTS * TILE_C * 8)

#define LARGEST_BFLOAT16 0x1.fep127f

#define EACH_SUM(block, i)                                                                         \
  UNROLLED(block, BLOCKS)                                                                          \
    UNROLLED(i, TILE_C / 2)
