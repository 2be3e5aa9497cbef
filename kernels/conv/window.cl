/* Direct convolution on a GPU, for images, depthwise filters and few channels. See planes.cl.
 *
 * GROUP_X by GROUP_Y work-items copy a patch of one input channel to local memory, borders and
 * all, and each slides the filter over its part: it reads a row into registers once, and adds it
 * to every output that the row touches. A work-group has GROUP_Z such teams, so that small planes
 * fill it too. A filter whose patch would be too large is taken a chunk of taps at a time.
 *
 * GROUP_X, GROUP_Y, GROUP_Z
 * ITEM_X, ITEM_Y, ITEM_M  a work-item's columns (a multiple of 4), rows and output channels
 * CHUNK_X, CHUNK_Y        taps
 * BY_ROWS                 1 to sum each row of a chunk apart, as a large one needs for precision
 * The filter's size, stride and dilation are macros too. */

#define TEAM (GROUP_X * GROUP_Y)
#define PATCH_ROWS SPAN(GROUP_Y *ITEM_Y, STRIDE_Y, CHUNK_Y, DILATION_Y)
#define ITEM_ROWS SPAN(ITEM_Y, STRIDE_Y, CHUNK_Y, DILATION_Y)

/* Rows are counted in vectors of four. */
#define PATCH_PITCH CEIL_DIV(SPAN(GROUP_X *ITEM_X, STRIDE_X, CHUNK_X, DILATION_X), 4)
#define ITEM_PITCH CEIL_DIV(SPAN(ITEM_X, STRIDE_X, CHUNK_X, DILATION_X), 4)
#define TAP_PITCH CEIL_DIV(CHUNK_X, 4)
#define PATCH_SIZE (PATCH_ROWS * PATCH_PITCH * 4)
#define TAP_VECTORS (SEPARABLE ? TAP_PITCH + CEIL_DIV(CHUNK_Y, 4) : ITEM_M * CHUNK_Y * TAP_PITCH)

#define LOADS_IN_FLIGHT 12

#define READ_ROW(row, source, vectors)                                                             \
  REAL row[4 * (vectors)];                                                                         \
  UNROLLED(v, vectors) {                                                                           \
    const REAL4 four = (source)[v];                                                                \
    row[4 * v] = four.x, row[4 * v + 1] = four.y, row[4 * v + 2] = four.z,                         \
            row[4 * v + 3] = four.w;                                                               \
  }

INLINE void slide(REAL *sum, const REAL *line, local const REAL4 *taps, int columns) {
  READ_ROW(tap, taps, TAP_PITCH)
  UNROLLED(j, CHUNK_X) {
    UNROLLED(i, ITEM_X) {
      if (j < columns)
        sum[i] += line[i * STRIDE_X + j * DILATION_X] * tap[j];
    }
  }
}

/* Adds a chunk of `rows` by `columns` taps. */
INLINE void add_chunk(REAL sum[ITEM_M][ITEM_Y][ITEM_X], local const REAL4 *patch,
                      local const REAL4 *taps, int rows, int columns) {
#if CHUNK_X * CHUNK_Y * ITEM_X * ITEM_Y * ITEM_M <= 2600 && ITEM_ROWS <= 32
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int row = 0; row < ITEM_ROWS; row++) {
    READ_ROW(line, patch + row * PATCH_PITCH, ITEM_PITCH)
    REAL across[ITEM_X] = {0};
    if (SEPARABLE)
      slide(across, line, taps, columns);
    UNROLLED(own, ITEM_Y) {
      const uint reach = row - own * STRIDE_Y, tap_row = reach / DILATION_Y;
      if (row < own * STRIDE_Y || reach % DILATION_Y != 0 || tap_row >= rows)
        continue;
#if SEPARABLE
      UNROLLED(i, ITEM_X) {
        sum[0][own][i] += across[i] * ((local const REAL *)(taps + TAP_PITCH))[tap_row];
      }
#elif BY_ROWS
      UNROLLED(m, ITEM_M) {
        REAL part[ITEM_X] = {0};
        slide(part, line, taps + (m * CHUNK_Y + tap_row) * TAP_PITCH, columns);
        UNROLLED(i, ITEM_X) {
          sum[m][own][i] += part[i];
        }
      }
#else
      UNROLLED(m, ITEM_M) {
        slide(sum[m][own], line, taps + (m * CHUNK_Y + tap_row) * TAP_PITCH, columns);
      }
#endif
    }
  }
}

INLINE void load_patch(local REAL *patch, global const INPUT *plane, INDEX top, INDEX left,
                       const Job *job) {
  const uint border = BORDER(job->options);
  const Axis *across = &job->axes[0], *down = &job->axes[1];
  const INDEX x_column = STRIDED ? across->x : 1;
  const uint member = get_local_id(0) % TEAM;
  if (border != CONSTANT && (top < 0 || left < 0 || top + PATCH_ROWS > down->size ||
                             left + PATCH_PITCH * 4 > across->size)) {
    for (uint i = member; i < PATCH_SIZE; i += TEAM)
      patch[i] = READ(plane[fold(top + i / (PATCH_PITCH * 4), down->size, border) * down->x +
                            fold(left + i % (PATCH_PITCH * 4), across->size, border) * x_column]);
    return;
  }
  enum {
    LOADS = CEIL_DIV(PATCH_SIZE, TEAM),
    BURST = CEIL_DIV(LOADS, CEIL_DIV(LOADS, LOADS_IN_FLIGHT))
  };
#pragma unroll 1
  for (uint first = member; first < PATCH_SIZE; first += BURST * TEAM) {
    REAL values[BURST];
    UNROLLED(n, BURST) {
      const uint i = first + n * TEAM;
      const INDEX row = top + i / (PATCH_PITCH * 4), column = left + i % (PATCH_PITCH * 4);
      values[n] = i < PATCH_SIZE && WITHIN(row, down->size) && WITHIN(column, across->size)
                      ? READ(plane[row * down->x + column * x_column])
                      : job->outside;
    }
    UNROLLED(n, BURST) {
      if (first + n * TEAM < PATCH_SIZE)
        patch[first + n * TEAM] = values[n];
    }
  }
}

PRODUCT_KERNEL(window) {
  OPEN_JOB
  local REAL4 patches[GROUP_Z][PATCH_SIZE / 4], all_taps[GROUP_Z][TAP_VECTORS];
  const int member = get_local_id(0) % TEAM, team = GROUP_Z > 1 ? get_local_id(0) / TEAM : 0;
  UINDEX rest = GROUP_NUMBER * GROUP_Z + team;
  const INDEX first_channel = take(&rest, CEIL_DIV(OUT_CHANNELS, ITEM_M)) * ITEM_M;
  const INDEX first_column = take(&rest, CEIL_DIV(OUT_WIDTH, GROUP_X * ITEM_X)) * GROUP_X * ITEM_X;
  const INDEX first_row = take(&rest, CEIL_DIV(OUT_HEIGHT, GROUP_Y * ITEM_Y)) * GROUP_Y * ITEM_Y;
  /* A team past the last image repeats the first, and stores nothing. */
  const bool spare = rest >= job.images.count * job.groups.count * OUT_PLANES;
  Origin origin;
  enter_plane(&job, &origin, spare ? 0 : rest);
  const int own_column = member % GROUP_X * ITEM_X, own_row = member / GROUP_X * ITEM_Y;
#define CHANNEL(m) min(first_channel + (m), OUT_CHANNELS - 1)

  REAL sum[ITEM_M][ITEM_Y][ITEM_X], carried[ITEM_M][ITEM_Y * ITEM_X];
  UNROLLED(m, ITEM_M) {
    const REAL start = BIAS_OF(origin.bias + CHANNEL(m));
    UNROLLED(i, ITEM_Y * ITEM_X) {
      sum[m][i / ITEM_X][i % ITEM_X] = start;
      carried[m][i] = 0;
    }
  }
  int uncarried = 0;

  enum { ACROSS = CEIL_DIV(FILTER_WIDTH, CHUNK_X), DOWN = CEIL_DIV(FILTER_HEIGHT, CHUNK_Y) };
  for (INDEX chunk = 0; chunk < IN_CHANNELS * DOWN * ACROSS; chunk++) {
    UINDEX c = chunk;
    const INDEX tap_x = take(&c, ACROSS) * CHUNK_X;
    const INDEX tap_y = take(&c, DOWN) * CHUNK_Y;
    const int columns = min((INDEX)CHUNK_X, FILTER_WIDTH - tap_x),
              rows = min((INDEX)CHUNK_Y, FILTER_HEIGHT - tap_y);

    barrier(CLK_LOCAL_MEM_FENCE);
    local REAL *taps = (local REAL *)all_taps[team];
    for (int i = member; i < 4 * TAP_VECTORS; i += TEAM) {
      const int column = i % (4 * TAP_PITCH), line = i / (4 * TAP_PITCH);
#if SEPARABLE
      const int row = i - 4 * TAP_PITCH;
      taps[i] = line == 0 ? (column < columns ? w[origin.w + (tap_x + column) * W_COLUMN] : 0)
                          : (row < rows ? COLUMN_TAP(tap_y + row) : 0);
#else
      const int row = line % CHUNK_Y;
      global const WEIGHT *filter = FILTER_OF(CHANNEL(line / CHUNK_Y), c);
      taps[i] = row < rows && column < columns
                    ? READ(filter[(tap_y + row) * W_ROW + (tap_x + column) * W_COLUMN])
                    : 0;
#endif
    }
    INDEX plane;
    const bool has_plane = find_plane(&job, &origin, c, &plane);
    load_patch((local REAL *)patches[team], x + plane,
               has_plane ? first_row * STRIDE_Y + tap_y * DILATION_Y - PAD_TOP : HEIGHT,
               first_column * STRIDE_X + tap_x * DILATION_X - PAD_LEFT, &job);
    barrier(CLK_LOCAL_MEM_FENCE);

    local const REAL4 *own =
        patches[team] + own_row * STRIDE_Y * PATCH_PITCH + own_column * STRIDE_X / 4;
    const int known_rows = FILTER_HEIGHT % CHUNK_Y == 0 ? CHUNK_Y : rows;
    if (FILTER_WIDTH % CHUNK_X == 0 || columns == CHUNK_X)
      add_chunk(sum, own, all_taps[team], known_rows, CHUNK_X);
    else
      add_chunk(sum, own, all_taps[team], known_rows, FILTER_WIDTH % CHUNK_X);
    if (IS_TIME_TO_CARRY(uncarried)) {
      UNROLLED(m, ITEM_M) {
        UNROLLED(i, ITEM_Y * ITEM_X) {
          CARRY(REAL, carried[m][i], sum[m][i / ITEM_X][i % ITEM_X])
        }
      }
    }
  }

  UNROLLED(m, CARRY_EVERY ? ITEM_M : 0) {
    UNROLLED(i, ITEM_Y * ITEM_X) {
      sum[m][i / ITEM_X][i % ITEM_X] += carried[m][i];
    }
  }
  UNROLLED(m, ITEM_M) {
    UNROLLED(i, ITEM_Y) {
      const INDEX row = first_row + own_row + i;
      if (spare || first_channel + m >= OUT_CHANNELS || row >= OUT_HEIGHT)
        continue;
      const INDEX column = first_column + own_column;
      global OUTPUT *to = y + OUTPUT_AT(y, first_channel + m, row, column);
      const INDEX residual = OUTPUT_AT(r, first_channel + m, row, column);
      const REAL *own = sum[m][i];
      if (!STRIDED && IN_FOURS && OUT_WIDTH % 4 == 0) {
        UNROLLED(j, ITEM_X / 4) {
          if (column + 4 * j >= OUT_WIDTH)
            continue;
          const REAL4 four = (REAL4)(own[4 * j], own[4 * j + 1], own[4 * j + 2], own[4 * j + 3]);
          PUT_FOUR(to + 4 * j, four, residual + 4 * j, HAS_RESIDUAL)
        }
      } else {
        UNROLLED(j, ITEM_X) {
          if (column + j >= OUT_WIDTH)
            continue;
          PUT_ONE(to[j * Y_COLUMN], own[j], residual + j * job.axes[0].r)
        }
      }
    }
  }
}
