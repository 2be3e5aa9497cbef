/* A product on NVIDIA's tensor cores. See tiling.cl.
 *
 * Pixels are the first operand of the matrix instructions, which take that from registers. They are
 * gathered straight into those, so any stride, dilation or layout costs about the same. Only those
 * of a plain matrix are copied to local memory first, in wide vectors. Weights are the second
 * operand. They pass through slots of local memory, with a row of 128 bytes for each channel, whose
 * eight chunks are swizzled: chunk c of row r lies at c ^ r % 8. A step is four slices of 32 bytes.
 *
 * A warp makes 16 * BLOCKS pixels of all the tile's channels. Of each block of 16 a work-item has
 * two, and of each slice the words t and t + 4, where t is its place among four neighbours.
 *
 * FORMAT   TF32, FLOAT16, BFLOAT16, or SPLIT for float32's precision: see tensor_split.cl
 * BLOCKS   1 or 2
 * AHEAD    steps by which copies to local memory lead the products: at least 2
 * LANES    pixels of a vector, if PIXELS is IN_RUNS
 *
 * tensor_ptx.cl, and tensor_wgmma.cl or tensor_mma.cl, come before this file. */

#define PER_WORD (STEP / 32)
#define PER_CHUNK (STEP / 8)
#define RUN (2 * BLOCKS)
#define CHUNKS (TILE_C * 8 / GROUP)
#define SUM_PITCH (TILE_P + 4)

/* What needs no work on its way to local memory is copied there with no registers. */
#define COPIES_WEIGHTS (WEIGHTS == DENSE && !IS_SPLIT)
#define COPIES_PIXELS (PIXELS == IN_RUNS || PIXELS == DENSE)
#define COPIES (COPIES_WEIGHTS || COPIES_PIXELS)
#define SLOTS (SLOTS_IN_USE + (COPIES_WEIGHTS ? AHEAD : 1))
#define WEIGHT_SLOT(step) (shared + (UINDEX)(step) % SLOTS * SLOT)

/* Pixels in runs have a padded row for each depth, and dense ones lie as weights do. */
#define PIXEL_PITCH (TILE_P + 8)
#define PIXEL_SLOTS (COPIES_PIXELS ? AHEAD + 1 : 0)
#define PIXEL_SLOT(step) (shared + SLOTS * SLOT + (UINDEX)(step) % (AHEAD + 1) * 8 * PIXEL_PITCH)

/* Pixel i of a work-item, in its tile. It reads floats that are in runs as one vector. */
#define HAS_NEIGHBOURS (PIXELS == IN_RUNS && PER_WORD == 1)
#define WARP_PIXEL (id / 32 * 8 * RUN)
#define OWN_PIXEL(i)                                                                               \
  (WARP_PIXEL + (HAS_NEIGHBOURS ? id % 32 / 4 * RUN + (i) : id % 32 / 4 + 8 * (i)))

/* The pixels that it fetches or copies. */
#define SOURCES (PIXELS == IN_RUNS ? 1 : PIXELS == DENSE ? 2 * RUN : RUN)
#define SOURCE_PIXEL(i)                                                                            \
  (PIXELS == IN_RUNS ? id * LANES % TILE_P : PIXELS == DENSE ? (id + (i)*GROUP) / 8 : OWN_PIXEL(i))

/* Depth i of the 8 * PER_WORD that it has in a step. */
#define OWN_DEPTH(i) (((i) / PER_WORD * 4 + id % 4) * PER_WORD + (i) % PER_WORD)

#define FETCH_PIXELS(step)                                                                         \
  UNROLLED(i, COPIES_PIXELS ? 0 : 8 * PER_WORD) {                                                  \
    const INDEX k = first + (step)*STEP + OWN_DEPTH(i);                                            \
    const Reach reach = reaches[HAS_TABLE ? RING(step) + OWN_DEPTH(i) : 0];                        \
    UNROLLED(p, RUN) {                                                                             \
      fetched[i][p] =                                                                              \
          fetch_element(x + (sources[p].corner + (HAS_TABLE ? reach.x : k * job.inputs.x)),        \
                        HAS_TABLE ? is_inside(&job, sources + p, &reach) : k < end);               \
    }                                                                                              \
  }

#define COPY_PIXELS(step)                                                                          \
  UNROLLED(i, PIXELS == IN_RUNS ? STEP * TILE_P / LANES / GROUP : 0) {                             \
    const int row = id * LANES / TILE_P + i * (GROUP * LANES / TILE_P);                            \
    const INDEX k = first + (step)*STEP + row;                                                     \
    start_copy((local INPUT *)PIXEL_SLOT(step) + row * PIXEL_PITCH + SOURCE_PIXEL(0),              \
               x + (sources[0].corner + k * job.inputs.x), LANES, k < end);                        \
  }                                                                                                \
  UNROLLED(i, PIXELS == DENSE ? SOURCES : 0) {                                                     \
    const INDEX k = first + (step)*STEP + id % 8 * PER_CHUNK;                                      \
    start_copy((local INPUT *)(PIXEL_SLOT(step) + i * GROUP + (id ^ id / 8 % 8)),                  \
               x + (sources[i].corner + k), PER_CHUNK, k < end);                                   \
  }

/* The 16 bytes that a work-item of a warp names when it loads a block's slice as four matrices. */
#define DENSE_ROW(lane)                                                                            \
  (slot + (WARP_PIXEL + 16 * block + (lane) % 16) * 8 + (2 * slice + (lane) / 16 ^ (lane) % 8))
#define TURNED_ROW(lane)                                                                           \
  (slot + (16 * slice + (lane) / 16 * 8 + (lane) % 8) * (PIXEL_PITCH / 8) + WARP_PIXEL / 8 +       \
   2 * block + (lane) / 8 % 2)

/* A step's pixels as the instructions take them. */
INLINE void arrange(uint words[BLOCKS][4][4], uint fetched[8 * PER_WORD][RUN],
                    local const uint4 *slot) {
  const int id = get_local_id(0);
  UNROLLED(word, 8) {
    local const uint *run = (local const uint *)slot + OWN_DEPTH(word) * PIXEL_PITCH + OWN_PIXEL(0);
    const uint4 read = !HAS_NEIGHBOURS ? 0
                       : RUN == 4      ? *(local const uint4 *)run
                                       : (*(local const uint2 *)run).xyxy;
    const uint neighbours[] = {read.x, read.y, read.z, read.w};
    UNROLLED(p, HAS_NEIGHBOURS || !COPIES_PIXELS ? RUN : 0) {
      words[p / 2][word / 2][word % 2 * 2 + p % 2] =
          HAS_NEIGHBOURS  ? neighbours[p]
          : PER_WORD == 1 ? fetched[word][p]
                          : pair_halves(fetched[PER_WORD * word][p],
                                        fetched[PER_WORD * word + PER_WORD - 1][p]);
    }
  }
  UNROLLED(i, COPIES_PIXELS && !HAS_NEIGHBOURS ? 4 * BLOCKS : 0) {
    const int block = i / 4, slice = i % 4;
    if (PIXELS == DENSE)
      LOAD_MATRICES(words[block][slice], DENSE_ROW);
    else
      LOAD_TURNED_MATRICES(words[block][slice], TURNED_ROW);
  }
}

/* Rounds the first operand's floats, and makes the second of their rests. */
INLINE void split_pixels(uint operands[PRODUCTS][BLOCKS][4][4]) {
  UNROLLED(i, PER_WORD == 1 ? 16 * BLOCKS : 0) {
    uint *leading = &operands[0][i / 16][i / 4 % 4][i % 4];
    if (IS_SPLIT)
      split_pixel(leading, &operands[PRODUCTS - 1][i / 16][i / 4 % 4][i % 4]);
    else
      *leading = to_tf32(*leading);
  }
}

#define WEIGHT_AT(chunk, step, i)                                                                  \
  (own_weights + (chunk) * (GROUP / 8) * job.channels.w + W_OFFSET(step, own_depth + (i)))
#define HAS_WEIGHT(chunk, step, i)                                                                 \
  (own_row + (chunk) * (GROUP / 8) < channels && first + (step)*STEP + own_depth + (i) < end)
#define ONE_WEIGHT(chunk, step, i)                                                                 \
  fetch_element(WEIGHT_AT(chunk, step, i), HAS_WEIGHT(chunk, step, i))

#define FETCH_WEIGHTS(step)                                                                        \
  UNROLLED(chunk, CHUNKS) {                                                                        \
    if (WEIGHTS == DENSE || WEIGHTS == IN_RUNS)                                                    \
      fetch_chunk(weights[chunk], WEIGHT_AT(chunk, step, 0), HAS_WEIGHT(chunk, step, 0));          \
    UNROLLED(i, WEIGHTS == SINGLY || WEIGHTS == ACROSS ? 4 : 0) {                                  \
      weights[chunk][i] = PER_WORD == 1 ? ONE_WEIGHT(chunk, step, i)                               \
                                        : pair_halves(ONE_WEIGHT(chunk, step, 2 * i),              \
                                                      ONE_WEIGHT(chunk, step, 2 * i + 1));         \
    }                                                                                              \
  }

INLINE void stash_weights(local uint4 *own, uint weights[CHUNKS][4]) {
  UNROLLED(chunk, CHUNKS) {
    uint leading[4], rests[4];
    UNROLLED(i, 4) {
      leading[i] = weights[chunk][i];
      if (IS_SPLIT)
        split_weight(leading + i, rests + i);
    }
    own[chunk * GROUP] = (uint4)(leading[0], leading[1], leading[2], leading[3]);
    if (IS_SPLIT)
      own[chunk * GROUP + TILE_C * 8] = (uint4)(rests[0], rests[1], rests[2], rests[3]);
  }
}

#define START_COPIES(step)                                                                         \
  {                                                                                                \
    UNROLLED(chunk, COPIES_WEIGHTS ? CHUNKS : 0) {                                                 \
      start_copy((local WEIGHT *)(WEIGHT_SLOT(step) + own_place + chunk * GROUP),                  \
                 WEIGHT_AT(chunk, step, 0), PER_CHUNK, HAS_WEIGHT(chunk, step, 0));                \
    }                                                                                              \
    COPY_PIXELS(step)                                                                              \
    COMMIT_COPIES;                                                                                 \
  }

/* Has all that a step needs in local memory by the next barrier, and sends for later steps. */
#define BRING(step)                                                                                \
  {                                                                                                \
    if (COPIES)                                                                                    \
      START_COPIES((step) + AHEAD - 1)                                                             \
    if (!COPIES_WEIGHTS)                                                                           \
      stash_weights(WEIGHT_SLOT(step) + own_place, weights);                                       \
    if (COPIES)                                                                                    \
      WAIT_FOR_COPIES(AHEAD - 1);                                                                  \
    PUBLISH_WEIGHTS;                                                                               \
    if (!COPIES_WEIGHTS)                                                                           \
      FETCH_WEIGHTS((step) + 1)                                                                    \
  }

/* Sum i of a block is that of pixel i / 2 % 2 and this channel. */
#define OWN_CHANNEL(i) ((i) / 4 * 8 + id % 4 * 2 + (i) % 2)
#define OWN_SUM(block, i) tile[OWN_CHANNEL(i) * SUM_PITCH + OWN_PIXEL(2 * (block) + (i) / 2 % 2)]

PRODUCT_KERNEL(tensor) {
  enum {
    STEP_ROOM = SLOTS * SLOT + PIXEL_SLOTS * 8 * PIXEL_PITCH + ENGINE_ROOM,
    SUM_ROOM = TILE_C * SUM_PITCH / 4
  };
  local uint4 shared[STEP_ROOM > SUM_ROOM ? STEP_ROOM : SUM_ROOM] ALIGNED_FOR_SWIZZLE;
  DECLARE_TABLES
  FIND_TILE

  const int own_row = WEIGHTS == ACROSS ? id % (GROUP / 8) : id / 8;
  const int own_chunk = WEIGHTS == ACROSS ? id / (GROUP / 8) : id % 8;
  const int own_depth = own_chunk * PER_CHUNK;
  const int own_place = own_row * 8 + (own_chunk ^ own_row % 8);
  global const WEIGHT *own_weights = w + own_row * job.channels.w;
  SETTLE(own_weights);
  SETTLE(x);
  Source sources[SOURCES];
  UNROLLED(i, SOURCES) {
    const INDEX last = pixels - (PIXELS == IN_RUNS ? LANES : 1);
    find_source(&job, min(first_pixel + SOURCE_PIXEL(i), last), sources + i);
  }
  UNROLLED(step, COPIES ? AHEAD - 1 : 0)
    START_COPIES(step)
  UNROLLED(step, 3) {
    DESCRIBE(step)
  }
  if (HAS_TABLE)
    barrier(CLK_LOCAL_MEM_FENCE);

  uint fetched[8 * PER_WORD][RUN], weights[CHUNKS][4];
  if (!COPIES_WEIGHTS)
    FETCH_WEIGHTS(0)
  FETCH_PIXELS(0)
  ISSUE_LOADS;
  BRING(0)
  barrier(CLK_LOCAL_MEM_FENCE);

  float sums[BLOCKS][TILE_C / 2];
  volatile float carried[BLOCKS][TILE_C / 2]; /* in memory, since the registers are full */
  EACH_SUM(block, i) {
    sums[block][i] = 0;
    if (CARRY_EVERY)
      carried[block][i] = 0;
  }
  int uncarried = 0;
#pragma unroll 1
  for (INDEX step = 0; step < steps; step++) {
    uint operands[PRODUCTS][BLOCKS][4][4];
    arrange(operands[0], fetched, PIXEL_SLOT(step));
    split_pixels(operands);
    BRING(step + 1)
    FETCH_PIXELS(step + 1)
    ISSUE_LOADS;
    DESCRIBE(step + 3)
    multiply(sums, operands, WEIGHT_SLOT(step), shared + STEP_ROOM - ENGINE_ROOM);
    if (IS_TIME_TO_CARRY(uncarried)) {
      EACH_SUM(block, i) {
        CARRY(float, carried[block][i], sums[block][i])
      }
    }
  }

  if (COPIES)
    WAIT_FOR_COPIES(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  local float *tile = (local float *)shared;
  EACH_SUM(block, i) {
    if (CARRY_EVERY)
      sums[block][i] += carried[block][i];
  }
  UNROLLED(i, TILE_C / 4) {
    const int at = i / 2 * 4 + i % 2;
    if (HAS_NEIGHBOURS && BLOCKS == 2)
      *(local float4 *)&OWN_SUM(0, at) =
          (float4)(sums[0][at], sums[0][at + 2], sums[BLOCKS - 1][at], sums[BLOCKS - 1][at + 2]);
    else if (HAS_NEIGHBOURS)
      *(local float2 *)&OWN_SUM(0, at) = (float2)(sums[0][at], sums[0][at + 2]);
    UNROLLED(p, HAS_NEIGHBOURS ? 0 : RUN) {
      OWN_SUM(p / 2, at + p % 2 * 2) = sums[p / 2][at + p % 2 * 2];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  STORE_SUMS(tile, SUM_PITCH, first_pixel, TILE_P)
}
