/* Attention on NVIDIA's tensor cores. See heads.cl.
 *
 * A warp keeps 16 * BLOCKS queries in registers. Their scores come out of the first product just
 * as the second takes its operand, so they never leave the registers either. A step makes shares of
 * the scores, and then starts both the product with its values and that with the next step's keys.
 * Those are copied to local memory ahead of it. Where there are few queries, several teams of warps
 * have the same ones, take KEYS of each step's keys, and join their sums in the end.
 *
 * FORMAT        as in matmul/tensor.cl
 * DEPTH, WIDTH  the job's, rounded up to multiples of 32
 * WARPS         of a team. A work-group has at least two.
 * TEAMS         1, 2 or 4
 * BLOCKS        1 or 2
 * KEYS          a multiple of 16
 * AHEAD         steps by which the copies lead the products
 * TRIES_PEAKS   see tensor_softmax.cl
 * IN_CHUNKS     whether the rows of k and v are whole aligned chunks
 * IS_DENSE      whether those of q and y are, and those of the mask have no gaps
 * MASK_BY_KEY   whether all queries have the same row of the mask
 *
 * The other files of this name come before it, with one of tensor_mma.cl and tensor_wgmma.cl. */

#define KEY_TILE (STEP * DEPTH / PER_CHUNK)
#define STAGE (KEY_TILE + STEP * WIDTH / PER_CHUNK)
#define STAGE_OF(step) (shared + (uint)(step) % (AHEAD + 1) * STAGE)
#define HANDED_CHUNKS ((GROUP - TEAM_ITEMS) * BLOCKS * HANDED / 4)
#define CHUNKS ((AHEAD + 1) * STAGE > HANDED_CHUNKS ? (AHEAD + 1) * STAGE : HANDED_CHUNKS)

#define OWN_QUERY(block, side) (warp_query + 16 * (block) + 8 * (side) + (int)LANE / 4)

#define COPY_ROWS(array, step, tile, padded, columns)                                              \
  copy_tile(tile, padded, &AT(array, task.first_key + (step)*STEP, 0), job.array,                  \
            task.end_key - task.first_key - (step)*STEP, columns)

#define COPY_STEP(step)                                                                            \
  COPY_ROWS(k, (step) + 1, STAGE_OF(step), DEPTH, job.depth);                                      \
  COPY_ROWS(v, step, STAGE_OF(step) + KEY_TILE, WIDTH, job.width);                                 \
  COMMIT_COPIES

#define AWAIT_COPIES(pending)                                                                      \
  WAIT_FOR_COPIES(pending);                                                                        \
  MEET

/* Starts the scores of the team's keys from `first` on. Of a mask by key, a warp loads each element
 * only once. */
#define START_SCORES(first, stage)                                                                 \
  UNROLLED(row, MASKING && !MASK_BY_KEY ? 2 * BLOCKS : 0) {                                        \
    fetch_mask(elements[row], &AT(mask, min(OWN_QUERY(0, row), job.queries - 1), 0),               \
               first + (int)LANE % 4 * 2, first + KEYS <= job.keys, &job);                         \
  }                                                                                                \
  UNROLLED(i, MASK_BY_KEY ? CEIL_DIV(KEYS, 32) : 0) {                                              \
    elements[0][i] = AT(mask, 0, min(first + 32 * i + (int)LANE, job.keys - 1));                   \
  }                                                                                                \
  if (!MAY_REST || first < warp_end)                                                               \
    score(scores, queries, stage + team * KEYS * PANEL(DEPTH));                                    \
  await_products(states, scores)

KERNEL attention(PARAMETERS) {
  local uint4 shared[CHUNKS] ALIGNED_FOR_SWIZZLE;
  const Task task = task_of(&job);
  MOVE_TO_HEAD(task.head)
  COPY_ROWS(k, 0, STAGE_OF(AHEAD), DEPTH, job.depth);
  COMMIT_COPIES;

  /* With no mask the scale is in the unit, but for its sign, which the queries take. */
  const float scale = SCALE, unit = MASKING                 ? LOG2_E
                                    : fabs(scale) < FLT_MIN ? FLT_MIN
                                                            : fabs(scale);
  const uint signs = MASKING || scale >= 0 ? 0 : IS_HALF_FORMAT ? 0x80008000 : 0x80000000;
  const int warp = of_lane(get_local_id(0) / 32, 0); /* which the compiler then knows to be one */
  const int team = TEAMS > 1 ? warp / WARPS : 0;
  const INDEX warp_query = task.first_query + 16 * BLOCKS * (warp % WARPS);
  uint words[BLOCKS][2][2 * SLICES], queries[BLOCKS][SLICES][4];
  EACH(block, side, 2) {
    fetch_query(words[block][side], &AT(q, min(OWN_QUERY(block, side), job.queries - 1), 0), &job);
  }
  UNROLLED(step, AHEAD) {
    COPY_STEP(step);
  }
  EACH(block, i, IS_DENSE ? SLICES : 0) {
    swap_words(words[block][i % 2] + i / 2 * 4);
  }
  EACH(block, i, 4 * SLICES) {
    queries[block][i / 4][i % 4] = words[block][i % 2][i / 2] ^ signs;
  }

  /* Where the keys end that all of the warp's queries see, and those that any of them does. */
  const INDEX plain_end = end_for(&job, &task, warp_query);
  const INDEX warp_end =
      warp_query < task.end_query ? end_for(&job, &task, warp_query + 16 * BLOCKS - 1) : 0;
  State states[BLOCKS] = {{{0}}};
  EACH(block, side, 2) {
    states[block].peaks[side] = FIRST_PEAK;
  }
  float scores[BLOCKS][KEYS / 2];
  MASK elements[2 * BLOCKS][KEYS / 4];
  INDEX first = task.first_key + team * KEYS;
  await_products(states, scores); /* or the zeroes might be written while the first ones run */
  AWAIT_COPIES(AHEAD);
  START_SCORES(first, STAGE_OF(AHEAD));

  const int steps = CEIL_DIV(max(task.end_key - task.first_key, (INDEX)0), STEP);
  for (int step = 0; step < steps; step++, first += STEP) {
    AWAIT_COPIES(AHEAD - 1);
    COPY_STEP(step + AHEAD);
    if (MAY_REST && first >= warp_end)
      continue;
    UNROLLED(j, MASKING ? KEYS / 4 : 0) {
      const int key = KEY_OF(ON_SIDE(0, j));
      const float of_key = MASK_BY_KEY
                               ? as_float(of_lane(as_uint((float)FROM_MASK(elements[0][key / 32])),
                                                  key % 32 + LANE % 4 * 2))
                               : 0;
      EACH(block, side, 2) {
        const float element = MASK_BY_KEY ? of_key : FROM_MASK(elements[2 * block + side][j]);
        scores[block][ON_SIDE(side, j)] = SCORE(scores[block][ON_SIDE(side, j)], element);
      }
    }
    if (first + KEYS > plain_end) {
      EACH(block, i, KEYS / 2) {
        const INDEX end = end_for(&job, &task, OWN_QUERY(block, SIDE_OF(i)));
        scores[block][i] =
            KEY_OF(i) < end - first - (int)LANE % 4 * 2 ? scores[block][i] : -INFINITY;
      }
    }
    uint shares[BLOCKS][SHARE_WORDS];
    UNROLLED(block, BLOCKS) {
      soften(states + block, shares[block], scores[block], unit);
    }
    weigh(states, shares, STAGE_OF(step) + KEY_TILE + team * KEYS * PANEL(WIDTH));
    START_SCORES(first + STEP, STAGE_OF(step));
  }

  if (TEAMS > 1)
    join_teams(states, (local float *)shared, unit);
  EACH(block, side, 2) {
    const INDEX query = OWN_QUERY(block, side);
    const float total = sum_of_four(states[block].totals[side]),
                *sums = states[block].sums + 2 * side;
    const int width = team == 0 && query < task.end_query ? job.width : 0;
    if (job.parts == 1) {
      store_query(&AT(y, query, 0), job.y.column, width, sums, inverse_of(&job, total));
    } else if (width > 0) {
      UNROLLED(j, WIDTH / 4) {
        if (OWN_COLUMN(ON_SIDE(0, j)) < job.width)
          partial_of(&job, partial, &task, query)[OWN_COLUMN(ON_SIDE(0, j))] = sums[ON_SIDE(0, j)];
      }
      const float peak = fmax(states[block].peaks[side] * (MASKING ? 1 : unit), FIRST_PEAK);
      if (LANE % 4 == 0)
        put_total(&job, &task, partial, query, peak, total);
    }
  }
}
