/* Attention on NVIDIA's tensor cores. See heads.cl.
 *
 * A warp keeps 16 * BLOCKS queries in registers. Their scores come out of the first product just
 * as the second takes its operand, so they never leave the registers either. Keys and values are
 * copied to local memory some steps ahead. Where there are few queries, several teams of warps have
 * the same ones, take KEYS of each step's keys, and join their sums in the end.
 *
 * FORMAT        as in matmul/tensor.cl
 * DEPTH, WIDTH  the job's, rounded up to multiples of 32
 * WARPS         of a team
 * TEAMS, KEYS, BLOCKS
 * AHEAD         steps by which the copies lead the products
 * IN_CHUNKS     whether the rows of k and v are whole aligned chunks
 * IS_DENSE      whether those of q and y are, and those of the mask have no gaps
 * MASK_BY_KEY   whether all queries have the same row of the mask
 *
 * tensor_layout.cl, tensor_ptx.cl, and tensor_mma.cl or tensor_wgmma.cl, come before this file. */

#define KEY_TILE (STEP * DEPTH / PER_CHUNK)
#define STAGE (KEY_TILE + STEP * WIDTH / PER_CHUNK)
#define STAGE_OF(step) (shared + (uint)(step) % (AHEAD + 1) * STAGE)

/* The floats that a work-item hands to the first team. */
#define HANDED (BLOCKS * (WIDTH / 2 + 4))
#define TEAM_ITEMS (32 * WARPS)
#define HANDED_CHUNKS ((GROUP - TEAM_ITEMS) * HANDED / 4)

/* A peak is raised only when a score passes it by this much, which soon becomes rare. */
#define SLACK 4.0f

#define OWN_QUERY(block, side) (warp_query + 16 * (block) + 8 * (side) + (int)LANE / 4)
#define OWN_COLUMN(i)                                                                              \
  (IS_HALF_FORMAT ? KEY_OF(i) + LANE % 4 * 2                                                       \
                  : (i) / 16 * 32 + (LANE % 4 * 2 + (i) % 2) * 4 + (i) / 4 % 4)

/* Starts to copy a step's rows to a tile, with zeroes past the last row and the last column. */
INLINE void copy_tile(local uint4 *tile, int padded, global const INPUT *from, Steps steps,
                      INDEX rows, int columns) {
  const uint id = get_local_id(0), panel = PANEL(padded), apart = GROUP / panel;
  if (IN_CHUNKS) {
    from += (INDEX)(id / panel) * steps.row + (INDEX)(id % panel * PER_CHUNK);
    UNROLLED(i, CEIL_DIV(STEP, apart)) {
      UNROLLED(p, padded / PER_CHUNK / panel) {
        const int row = id / panel + i * apart, chunk = id % panel + p * panel;
        if (STEP % apart == 0 || row < STEP)
          start_copy((local INPUT *)(tile + CHUNK_AT(padded, (uint)row, (uint)chunk)),
                     from + (INDEX)(i * apart) * steps.row + p * panel * PER_CHUNK, PER_CHUNK,
                     row < rows && chunk * PER_CHUNK < columns);
      }
    }
    return;
  }
#pragma unroll 8
  for (uint i = id; i < STEP * padded; i += GROUP) {
    const uint row = i / padded, column = i % padded;
    const INPUT element = from[max(min((INDEX)row, rows - 1), (INDEX)0) * steps.row +
                               min((int)column, columns - 1) * steps.column];
    ((local INPUT *)(tile + CHUNK_AT(padded, row, column / PER_CHUNK)))[column % PER_CHUNK] =
        (INDEX)row < rows && column < columns ? element : 0;
  }
}

#define COPY_ROWS(array, step, tile, padded, columns)                                              \
  if ((step) < steps) {                                                                            \
    const INDEX key = task.first_key + (step)*STEP;                                                \
    copy_tile(tile, padded, &AT(array, key, 0), job.array, task.end_key - key, columns);           \
  }

#define COPY_STEP(step)                                                                            \
  COPY_ROWS(k, (step) + LEADS, STAGE_OF(step), DEPTH, job.depth)                                   \
  COPY_ROWS(v, step, STAGE_OF(step) + KEY_TILE, WIDTH, job.width)                                  \
  COMMIT_COPIES

#define AWAIT_COPIES(pending)                                                                      \
  WAIT_FOR_COPIES(pending);                                                                        \
  PUBLISH_TILES;                                                                                   \
  barrier(CLK_LOCAL_MEM_FENCE)

/* A word of a query, or 0 past its end. */
INLINE uint word_of(global const INPUT *query, int column, const Job *job) {
  if (IS_DENSE)
    return fetch_word((global const uint *)(query + column), column < job->depth);
  const uint low = fetch_element(query + column * job->q.column, column < job->depth);
  if (!IS_HALF_FORMAT)
    return low;
  return low | fetch_element(query + (column + 1) * job->q.column, column + 1 < job->depth) << 16;
}

INLINE float greatest_of_four(float value) {
  value = fmax(value, of_neighbour(value, 1));
  return fmax(value, of_neighbour(value, 2));
}

INLINE float sum_of_four(float value) {
  value += of_neighbour(value, 1);
  return value + of_neighbour(value, 2);
}

/* What a work-item knows of its queries. A total is that of its own keys. */
typedef struct {
  float sums[BLOCKS][WIDTH / 2], peaks[BLOCKS][2], totals[BLOCKS][2];
} State;

INLINE void raise_peaks(State *state, float peaks[BLOCKS][2]) {
  EACH(block, side, 2) {
    const float peak = fmax(state->peaks[block][side], peaks[block][side]);
    const float decay = power_of_2(IN_POWERS_OF_2(state->peaks[block][side] - peak));
    state->peaks[block][side] = peak, state->totals[block][side] *= decay;
    UNROLLED(i, WIDTH / 4) {
      state->sums[block][i / 2 * 4 + 2 * side + i % 2] *= CLEARED(decay);
    }
  }
}

/* Turns scores into shares. */
INLINE void soften(State *state, float scores[BLOCKS][KEYS / 2]) {
  float peaks[BLOCKS][2];
  bool rises = false;
  EACH(block, side, 2) {
    const float *own = scores[block] + 2 * side;
    float even = own[0], odd = own[1];
    UNROLLED(i, KEYS / 8 - 1) {
      even = fmax(even, own[4 * i + 4]), odd = fmax(odd, own[4 * i + 5]);
    }
    peaks[block][side] = fmax(even, odd);
    rises |= peaks[block][side] - state->peaks[block][side] > SLACK;
  }
  if (in_any_lane(rises)) {
    EACH(block, side, 2) {
      peaks[block][side] = greatest_of_four(peaks[block][side]);
    }
    raise_peaks(state, peaks);
  }
  float totals[BLOCKS][4];
  EACH(block, i, KEYS / 2) {
    const float share =
        power_of_2(IN_POWERS_OF_2(scores[block][i] - state->peaks[block][SIDE_OF(i)]));
    scores[block][i] = CLEARED(share);
    totals[block][i % 4] = i < 4 ? share : totals[block][i % 4] + share;
  }
  EACH(block, side, 2) {
    state->totals[block][side] += totals[block][2 * side] + totals[block][2 * side + 1];
  }
}

/* Adds the other teams' states to the first one's. */
INLINE void join_teams(State *state, local float *room) {
  const uint id = get_local_id(0);
  local float *own = room + id % TEAM_ITEMS;
#define HANDED_AT(team, block, i)                                                                  \
  own[(((team)-1) * HANDED + (block) * (WIDTH / 2 + 4) + (i)) * TEAM_ITEMS]
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(block, i, WIDTH / 2 + 4) {
    if (id >= TEAM_ITEMS)
      HANDED_AT(id / TEAM_ITEMS, block, i) = i < 2   ? state->peaks[block][i % 2]
                                             : i < 4 ? state->totals[block][i % 2]
                                                     : state->sums[block][max(i - 4, 0)];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id >= TEAM_ITEMS)
    return;
  float peaks[BLOCKS][2];
  EACH(block, side, 2) {
    peaks[block][side] = FIRST_PEAK;
    UNROLLED(team, TEAMS - 1) {
      peaks[block][side] = fmax(peaks[block][side], HANDED_AT(team + 1, block, side));
    }
  }
  raise_peaks(state, peaks);
  UNROLLED(team, TEAMS - 1) {
    EACH(block, side, 2) {
      const float decay =
          power_of_2(IN_POWERS_OF_2(HANDED_AT(team + 1, block, side) - state->peaks[block][side]));
      state->totals[block][side] += decay * HANDED_AT(team + 1, block, 2 + side);
      UNROLLED(j, WIDTH / 4) {
        const int i = j / 2 * 4 + 2 * side + j % 2;
        state->sums[block][i] += CLEARED(decay) * HANDED_AT(team + 1, block, 4 + i);
      }
    }
  }
}

/* Stores a work-item's columns of one query. `sums` starts with the first of them. */
INLINE void store_query(const Job *job, global INPUT *to, const float *sums, float inverse) {
  UNROLLED(j, WIDTH / 4) {
    const int i = j / 2 * 4 + j % 2, column = OWN_COLUMN(i);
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

#define MASK_ROWS (MASKING == UNMASKED ? 0 : MASK_BY_KEY ? 1 : 2 * BLOCKS)
#define FETCH_MASK(key_of)                                                                         \
  UNROLLED(row, MASK_ROWS) {                                                                       \
    global const MASK *own = mask + min(OWN_QUERY(0, row), job.queries - 1) * job.mask.row;        \
    UNROLLED(j, KEYS / 4) {                                                                        \
      const int ahead = j / 2 * 8 + j % 2;                                                         \
      elements[row][j] =                                                                           \
          IS_DENSE ? (own + own_key)[key_of] : own[(own_key + key_of) * job.mask.column];          \
    }                                                                                              \
  }

KERNEL attention(PARAMETERS) {
  local uint4 shared[(AHEAD + 1) * STAGE > HANDED_CHUNKS ? (AHEAD + 1) * STAGE
                                                         : HANDED_CHUNKS] ALIGNED_FOR_SWIZZLE;
  const Task task = task_of(&job);
  MOVE_TO_HEAD(task.head)
  const int steps = CEIL_DIV(max(task.end_key - task.first_key, (INDEX)0), STEP);
  if (LEADS) {
    COPY_ROWS(k, 0, STAGE_OF(AHEAD), DEPTH, job.depth)
    COMMIT_COPIES;
  }
  UNROLLED(step, AHEAD) {
    COPY_STEP(step);
  }

  const int warp = (uint)get_local_id(0) / 32 % WARPS, team = (uint)get_local_id(0) / TEAM_ITEMS;
  const INDEX warp_query = task.first_query + 16 * BLOCKS * warp;
  uint queries[BLOCKS][SLICES][4];
  EACH(block, i, 4 * SLICES) {
    global const INPUT *query = &AT(q, min(OWN_QUERY(block, i % 2), job.queries - 1), 0);
    queries[block][i / 4][i % 4] = word_of(query, i / 2 * PER_CHUNK + LANE % 4 * PER_WORD, &job);
  }
  const INDEX crew_query = task.first_query + 16 * BLOCKS * (warp / CREW * CREW);
  const INDEX crew_end =
      crew_query < task.end_query ? end_for(&job, &task, crew_query + 16 * BLOCKS * CREW - 1) : 0;
  const INDEX warp_end = end_for(&job, &task, warp_query);
  const float scale = SCALE;
  State state = {{{0}}};
  EACH(block, side, 2) {
    state.peaks[block][side] = FIRST_PEAK;
  }

  float products[BLOCKS][KEYS / 2];
  if (LEADS) {
    AWAIT_COPIES(AHEAD);
    score(products, queries, STAGE_OF(AHEAD) + team * KEYS * PANEL(DEPTH));
    await_products(products);
  }

  for (int step = 0; step < steps; step++) {
    const INDEX first = task.first_key + step * STEP + team * KEYS,
                own_key = first + (int)LANE % 4 * 2;
    MASK elements[2 * BLOCKS][KEYS / 4];
    if (first + KEYS <= job.keys) {
      FETCH_MASK(ahead)
    } else {
      FETCH_MASK(min((INDEX)ahead, job.keys - 1 - own_key))
    }
    AWAIT_COPIES(AHEAD - 1);
    COPY_STEP(step + AHEAD);
    if (SKIPS && first >= crew_end)
      continue;

    float scores[BLOCKS][KEYS / 2];
    if (!LEADS) {
      score(products, queries, STAGE_OF(step) + team * KEYS * PANEL(DEPTH));
      await_products(products);
    }
    EACH(block, i, KEYS / 2) {
      const int row = MASK_BY_KEY ? 0 : 2 * block + SIDE_OF(i);
      const float element = MASKING ? FROM_MASK(elements[row][i / 4 * 2 + i % 2]) : 0;
      scores[block][i] = SCORE(products[block][i], element);
    }
    if (first + KEYS > warp_end) {
      EACH(block, i, KEYS / 2) {
        if (KEY_OF(i) >= end_for(&job, &task, OWN_QUERY(block, SIDE_OF(i))) - own_key)
          scores[block][i] = -INFINITY;
      }
    }
    if (LEADS)
      score(products, queries, STAGE_OF(step) + team * KEYS * PANEL(DEPTH));
    soften(&state, scores);
    weigh(state.sums, scores, STAGE_OF(step) + KEY_TILE + team * KEYS * PANEL(WIDTH));
    if (LEADS)
      await_products(products);
  }

  if (TEAMS > 1)
    join_teams(&state, (local float *)shared);
  EACH(block, side, 2) {
    const INDEX query = OWN_QUERY(block, side);
    const float total = sum_of_four(state.totals[block][side]),
                *sums = state.sums[block] + 2 * side;
    if (team == 0 && query < task.end_query && job.parts == 1) {
      store_query(&job, &AT(y, query, 0), sums, inverse_of(&job, total));
    } else if (team == 0 && query < task.end_query) {
      global float *own = partial_of(&job, partial, &task, query);
      UNROLLED(j, WIDTH / 4) {
        if (OWN_COLUMN(j / 2 * 4 + j % 2) < job.width)
          own[OWN_COLUMN(j / 2 * 4 + j % 2)] = sums[j / 2 * 4 + j % 2];
      }
      if (LANE % 4 == 0)
        own[job.width] = state.peaks[block][side], own[job.width + 1] = total;
    }
  }
}
