/* Attention on any GPU, through local memory. See heads.cl.
 *
 * Eight neighbouring work-items share RUN queries. Of each 64 keys one of them has every eighth,
 * and of each 32 columns of the result it has four.
 *
 * RUN    1, 2 or 4
 * WIDTH  a multiple of 32, up to 128 */

#define QUERIES (GROUP / 8 * RUN)
#define KEYS 64
#define REAL4 JOIN(REAL, 4)

/* Local memory holds so many columns of the queries and the keys; and then the shares, and so many
 * rows of the values. Rows are padded, so that eight of them start in different banks. */
#define DEPTH_STEP 32
#define KEY_STEP (WIDTH > 64 ? 16 : 32)
#define DEPTH_PITCH (DEPTH_STEP + 4)
#define SHARE_PITCH (KEYS + 4)
#define FACTORS ((QUERIES + KEYS) * DEPTH_PITCH)
#define WEIGHTED (QUERIES * SHARE_PITCH + KEY_STEP * WIDTH)

#define FOUR_AT(array, place) (*(local const REAL4 *)((array) + (place)))

/* Copies 32 columns of some rows, with zeroes past the last of either. */
INLINE void copy_rows(local REAL *to, int pitch, int count, global const INPUT *from, Steps steps,
                      INDEX rows, INDEX columns) {
  const int column = get_local_id(0) % 32, first = get_local_id(0) / 32;
  from += min((INDEX)column, columns - 1) * steps.column;
  UNROLLED(i, count / (GROUP / 32)) {
    const int row = first + i * (GROUP / 32);
    const REAL value = FROM_INPUT(from[min((INDEX)row, rows - 1) * steps.row]);
    to[row * pitch + column] = row < rows && column < columns ? value : 0;
  }
}

KERNEL attention(PARAMETERS) {
  local REAL4 room[(FACTORS > WEIGHTED ? FACTORS : WEIGHTED) / 4];
  local REAL traded[QUERIES][8];
  local REAL *queries = (local REAL *)room, *keys = queries + QUERIES * DEPTH_PITCH;
  local REAL *shares = (local REAL *)room, *values = shares + QUERIES * SHARE_PITCH;
  const Task task = task_of(&job);
  MOVE_TO_HEAD(task.head)
  const int across = get_local_id(0) % 8, down = get_local_id(0) / 8 * RUN;
  const REAL scale = SCALE;
  REAL4 sums[RUN][WIDTH / 32];
  REAL peaks[RUN], totals[RUN];
  UNROLLED(i, RUN) {
    peaks[i] = FIRST_PEAK, totals[i] = 0;
    UNROLLED(c, WIDTH / 32) {
      sums[i][c] = 0;
    }
  }

  for (INDEX first = task.first_key; first < task.end_key; first += KEYS) {
    REAL scores[RUN][8] = {{0}}, decays[RUN];
    for (INDEX d = 0; d < job.depth; d += DEPTH_STEP) {
      copy_rows(queries, DEPTH_PITCH, QUERIES, &AT(q, task.first_query, d), job.q,
                task.end_query - task.first_query, job.depth - d);
      copy_rows(keys, DEPTH_PITCH, KEYS, &AT(k, first, d), job.k, task.end_key - first,
                job.depth - d);
      barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 2
      for (int e = 0; e < DEPTH_STEP; e += 4) {
        UNROLLED(j, 8) {
          const REAL4 b = FOUR_AT(keys, (across + 8 * j) * DEPTH_PITCH + e);
          UNROLLED(i, RUN) {
            const REAL4 a = FOUR_AT(queries, (down + i) * DEPTH_PITCH + e);
            scores[i][j] = scores[i][j] + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
          }
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLLED(i, RUN) {
      const INDEX query = min(task.first_query + down + i, task.end_query - 1);
      REAL peak = peaks[i];
      UNROLLED(j, 8) {
        const INDEX key = first + across + 8 * j;
        const REAL element = MASKING ? FROM_MASK(AT(mask, query, min(key, job.keys - 1))) : 0;
        scores[i][j] = key < end_for(&job, &task, query) ? SCORE(scores[i][j], element) : -INFINITY;
        peak = fmax(peak, scores[i][j]);
      }
      traded[down + i][across] = peak;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(i, RUN) {
      REAL peak = peaks[i], total = 0;
      UNROLLED(j, 8) {
        peak = fmax(peak, traded[down + i][j]);
      }
      UNROLLED(j, 8) {
        const REAL share = exp2(IN_POWERS_OF_2(scores[i][j] - peak));
        shares[(down + i) * SHARE_PITCH + across + 8 * j] = CLEARED(share);
        total += share;
      }
      decays[i] = exp2(IN_POWERS_OF_2(peaks[i] - peak));
      peaks[i] = peak, totals[i] = totals[i] * decays[i] + total;
    }

    /* These keys have sums of their own, so that few roundings add up over many keys. */
    REAL4 fresh[RUN][WIDTH / 32];
    UNROLLED(i, RUN * WIDTH / 32) {
      fresh[i % RUN][i / RUN] = 0;
    }
    for (int key = 0; key < min((INDEX)KEYS, task.end_key - first); key += KEY_STEP) {
      UNROLLED(c, WIDTH / 32) {
        copy_rows(values + 32 * c, WIDTH, KEY_STEP, &AT(v, first + key, 32 * c), job.v,
                  task.end_key - first - key, job.width - 32 * c);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 2
      for (int e = 0; e < KEY_STEP; e += 4) {
        UNROLLED(i, RUN) {
          const REAL4 a = FOUR_AT(shares, (down + i) * SHARE_PITCH + key + e);
          UNROLLED(c, WIDTH / 32) {
            local const REAL *b = values + e * WIDTH + 32 * c + 4 * across;
            fresh[i][c] = fresh[i][c] + a.x * FOUR_AT(b, 0) + a.y * FOUR_AT(b, WIDTH) +
                          a.z * FOUR_AT(b, 2 * WIDTH) + a.w * FOUR_AT(b, 3 * WIDTH);
          }
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLLED(i, RUN) {
      UNROLLED(c, WIDTH / 32) {
        sums[i][c] = sums[i][c] * CLEARED(decays[i]) + fresh[i][c];
      }
    }
  }

  UNROLLED(i, RUN) {
    traded[down + i][across] = totals[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED(i, RUN) {
    const INDEX query = task.first_query + down + i;
    REAL total = 0;
    UNROLLED(j, 8) {
      total += traded[down + i][j];
    }
    const REAL inverse = inverse_of(&job, total);
    UNROLLED(c, WIDTH / 32) {
      const REAL four[] = {sums[i][c].x, sums[i][c].y, sums[i][c].z, sums[i][c].w};
      UNROLLED(j, 4) {
        const int column = 32 * c + 4 * across + j;
        if (query < task.end_query && column < job.width)
          put(&job, &task, y, partial, query, column, four[j], inverse);
      }
    }
    if (query < task.end_query && across == 0)
      put_total(&job, &task, partial, query, peaks[i], total);
  }
}
