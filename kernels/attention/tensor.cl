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
 * IN_CHUNKS     whether the rows of k and v are whole aligned chunks
 * IS_DENSE      whether those of q and y are, and those of the mask have no gaps
 * MASK_BY_KEY   whether all queries have the same row of the mask
 *
 * tensor_layout.cl, tensor_ptx.cl, tensor_softmax.cl, and tensor_mma.cl or tensor_wgmma.cl, come
 * before this file. */

#define KEY_TILE (STEP * DEPTH / PER_CHUNK)
#define STAGE (KEY_TILE + STEP * WIDTH / PER_CHUNK)
#define STAGE_OF(step) (shared + (uint)(step) % (AHEAD + 1) * STAGE)
#define HANDED_CHUNKS ((GROUP - TEAM_ITEMS) * BLOCKS * HANDED / 4)
#define CHUNKS ((AHEAD + 1) * STAGE > HANDED_CHUNKS ? (AHEAD + 1) * STAGE : HANDED_CHUNKS)

#define OWN_QUERY(block, side) (warp_query + 16 * (block) + 8 * (side) + (int)LANE / 4)
#define OWN_COLUMN(i)                                                                              \
  (IS_HALF_FORMAT ? KEY_OF(i) + LANE % 4 * 2                                                       \
                  : (i) / 16 * 32 + (LANE % 4 * 2 + (i) % 2) * 4 + (i) / 4 % 4)

/* Starts to copy a work-item's chunk of each panel, in some rows that lie 8 or more apart. */
#define COPY_CHUNKS(is_wanted)                                                                     \
  for (int row = 0; row < STEP; row += apart, from += (INDEX)apart * steps.row) {                  \
    UNROLLED(p, padded / PER_CHUNK / panel) {                                                      \
      if (STEP % apart == 0 || row + own_row < STEP)                                               \
        start_copy((local INPUT *)(to + (p * STEP + row) * panel), from + p * panel * PER_CHUNK,   \
                   PER_CHUNK, is_wanted);                                                          \
    }                                                                                              \
  }

/* Starts to copy a step's rows to a tile, with zeroes past the last row and the last column. */
INLINE void copy_tile(local uint4 *tile, int padded, global const INPUT *from, Steps steps,
                      INDEX rows, int columns) {
  if (IN_CHUNKS) {
    const int panel = PANEL(padded), apart = GROUP / panel;
    const int own_row = (uint)get_local_id(0) / panel, own_chunk = (uint)get_local_id(0) % panel;
    local uint4 *to = tile + CHUNK_AT(padded, (uint)own_row, (uint)own_chunk);
    from += own_row * steps.row + own_chunk * PER_CHUNK;
    if (rows >= STEP && columns == padded) {
#pragma unroll
      COPY_CHUNKS(true)
    } else if (rows > 0) {
#pragma unroll 1
      COPY_CHUNKS(row + own_row < rows && (own_chunk + p * panel) * PER_CHUNK < columns)
    }
  } else if (rows > 0) {
#pragma unroll 8
    for (uint i = get_local_id(0); i < STEP * padded; i += GROUP) {
      const int row = i / padded, column = i % padded;
      const INPUT element =
          from[min((INDEX)row, rows - 1) * steps.row + min(column, columns - 1) * steps.column];
      ((local INPUT *)(tile + CHUNK_AT(padded, row, column / PER_CHUNK)))[column % PER_CHUNK] =
          row < rows && column < columns ? element : 0;
    }
  }
}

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

/* A word of a query, or 0 past its end. */
INLINE uint word_of(global const INPUT *query, int column, const Job *job) {
  if (IS_DENSE)
    return fetch_word((global const uint *)(query + column), column < job->depth);
  const uint low = fetch_element(query + column * job->q.column, column < job->depth);
  if (!IS_HALF_FORMAT)
    return low;
  return low | fetch_element(query + (column + 1) * job->q.column, column + 1 < job->depth) << 16;
}

/* Stores a work-item's columns of one query. `sums` starts with the first of them. */
INLINE void store_query(const Job *job, global INPUT *to, const float *sums, float inverse) {
  UNROLLED(j, WIDTH / 4) {
    const int i = ON_SIDE(0, j), column = OWN_COLUMN(i);
    if (column >= job->width)
      continue;
    if (!IS_DENSE)
      to[column * job->y.column] = TO_INPUT(sums[i] * inverse);
    else if (IS_HALF_FORMAT && i % 2 == 0)
      *(global uint *)(to + column) = to_halves(sums[i] * inverse, sums[i + 1] * inverse);
    else if (!IS_HALF_FORMAT && i % 16 < 2)
      *(global float4 *)(to + column) =
          (float4)(sums[i], sums[i + 4], sums[i + 8], sums[i + 12]) * inverse;
  }
}

/* A work-item's elements in a row of the mask, from its first key on. */
INLINE void fetch_mask(MASK elements[KEYS / 4], global const MASK *row, INDEX key, bool is_full,
                       const Job *job) {
  const INDEX step = IS_DENSE ? 1 : job->mask.column;
  if (is_full) {
    UNROLLED(j, KEYS / 4) {
      elements[j] = (row + key * step)[KEY_OF(ON_SIDE(0, j)) * step];
    }
  } else {
    UNROLLED(j, KEYS / 4) {
      elements[j] = row[min(key + KEY_OF(ON_SIDE(0, j)), job->keys - 1) * step];
    }
  }
}

/* Starts a block's scores for the team's keys from `first` on. */
#define START_SCORES(block, first, stage)                                                          \
  UNROLLED(side, MASKING == UNMASKED ? 0 : MASK_BY_KEY ? block == BLOCKS - 1 : 2) {                \
    fetch_mask(elements[MASK_BY_KEY ? 0 : 2 * block + side],                                       \
               &AT(mask, min(OWN_QUERY(block, side), job.queries - 1), 0),                         \
               first + (int)LANE % 4 * 2, first + KEYS <= job.keys, &job);                         \
  }                                                                                                \
  score(scores, queries, block, stage + team * KEYS * PANEL(DEPTH), first < warp_end)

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
  const int number = warp_number(), team = TEAMS > 1 ? number / WARPS : 0;
  const INDEX warp_query = task.first_query + 16 * BLOCKS * (number % WARPS);
  uint queries[BLOCKS][SLICES][4];
  EACH(block, i, 4 * SLICES) {
    global const INPUT *query = &AT(q, min(OWN_QUERY(block, i % 2), job.queries - 1), 0);
    queries[block][i / 4][i % 4] = word_of(query, i / 2 * PER_CHUNK + LANE % 4 * PER_WORD, &job);
  }
  UNROLLED(step, AHEAD) {
    COPY_STEP(step);
  }
  EACH(block, i, 4 * SLICES) {
    queries[block][i / 4][i % 4] ^= signs;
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
  AWAIT_COPIES(AHEAD);
  UNROLLED(block, BLOCKS) {
    await_block(states, scores, block, 0);
    START_SCORES(block, first, STAGE_OF(AHEAD));
    await_block(states, scores, block, 0);
  }

  const int steps = CEIL_DIV(max(task.end_key - task.first_key, (INDEX)0), STEP);
  for (int step = 0; step < steps; step++, first += STEP) {
    uint shares[BLOCKS][SHARE_WORDS];
    if (MEETS_EARLY(number)) {
      AWAIT_COPIES(AHEAD - 1);
      COPY_STEP(step + AHEAD);
    }
    if (MAY_REST && first >= warp_end)
      continue;
    UNROLLED(block, BLOCKS) {
      if (block > 0)
        await_block(states, scores, block, 1);
      float own[KEYS / 2];
      UNROLLED(i, KEYS / 2) {
        const int row = MASK_BY_KEY ? 0 : 2 * block + SIDE_OF(i);
        const float element = MASKING ? FROM_MASK(elements[row][i / 4 * 2 + i % 2]) : 0;
        own[i] = MASKING ? SCORE(scores[block][i], element) : scores[block][i];
      }
      if (first + KEYS > plain_end) {
        UNROLLED(i, KEYS / 2) {
          const INDEX end = end_for(&job, &task, OWN_QUERY(block, SIDE_OF(i)));
          own[i] = KEY_OF(i) < end - first - (int)LANE % 4 * 2 ? own[i] : -INFINITY;
        }
      }
      soften(states + block, shares[block], own, unit);
      const bool meets = block == 0 && !MEETS_EARLY(number);
      if (block == 0 && BLOCKS > 1)
        await_block(states, scores, 1, 0);
      if (meets) {
        AWAIT_COPIES(AHEAD - 1);
      }
      weigh(states, shares, block, STAGE_OF(step) + KEY_TILE + team * KEYS * PANEL(WIDTH));
      START_SCORES(block, first + STEP, STAGE_OF(step));
      if (meets) {
        COPY_STEP(step + AHEAD);
      }
    }
    await_block(states, scores, 0, BLOCKS - 1);
  }
  await_block(states, scores, BLOCKS - 1, 0);

  if (TEAMS > 1)
    join_teams(states, (local float *)shared, unit);
  EACH(block, side, 2) {
    const INDEX query = OWN_QUERY(block, side);
    const float total = sum_of_four(states[block].totals[side]),
                *sums = states[block].sums + 2 * side;
    if (team == 0 && query < task.end_query && job.parts == 1) {
      store_query(&job, &AT(y, query, 0), sums, inverse_of(&job, total));
    } else if (team == 0 && query < task.end_query) {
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
