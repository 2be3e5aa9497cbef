/* A product on a CPU, with vectors across channels. See product.cl, outer_tile.cl and
 * outer_windows.cl.
 *
 * w is as pack.cl leaves it. One work-item makes `band` panels of channels for `block` pixels,
 * which run on across rows and images. It passes all its pixels over a chunk of a panel's depths,
 * while it prefetches the next chunk. The pixels are read where they lie, with any steps.
 *
 * A sum is in the same order wherever its pixel lies in a tile, so a part of a picture has the bits
 * of the whole.
 *
 * Without HAS_OFFSETS, x has halves, and each tile converts its own. */

#if !HAS_OFFSETS
/* Converts depths [from, to) of some windows to REALs, each at the start of a row. */
static APART void stage(const Job *job, REAL *rows, global const INPUT *x, const INDEX *places,
                        int count, const Chunk *chunk, int from, int to) {
  const bool has_runs = job->inputs.x == 1 && job->inputs.count >= LANES;
#pragma unroll 1
  for (int k = from; k < to; k += LANES) {
    const INDEX *offsets = chunk->offsets + k;
    const bool is_run = has_runs && k + LANES <= to && offsets[LANES - 1] - offsets[0] == LANES - 1;
    REAL *first = rows + (k - from);
#pragma unroll 1
    for (int r = 0; is_run && r < count; r++)
      PRIVATE_AT(VECTOR, first + r * MOST_DEPTHS) = READ_LANES(x + (places[r] + offsets[0]));
#pragma unroll 1
    for (int r = 0; !is_run && r < count; r++) {
      INPUT gathered[LANES];
      UNROLLED(i, LANES) {
        gathered[i] = x[places[r] + offsets[min(i, to - 1 - k)]];
      }
      PRIVATE_AT(VECTOR, first + r * MOST_DEPTHS) = WIDENED(LOAD(0, gathered));
    }
  }
}
#endif

/* Multiplies some of a chunk's depths. With halves, there is one tile. */
INLINE void add_depths(const Job *job, Tiles *tiles, global const INPUT *x, const INDEX *places,
                       const Chunk *chunk, int from, int to, bool are_tall, int width) {
  tiles->depths = to - from;
#if !HAS_OFFSETS
  Values staged[ROWS * MOST_DEPTHS / LANES];
  INDEX rows[ROWS];
  UNROLLED(r, ROWS) {
    rows[r] = r * MOST_DEPTHS;
  }
  stage(job, (REAL *)staged, x, places, are_tall ? ROWS : FEW_ROWS, chunk, from, to);
  tiles->x = (private const REAL *)staged, tiles->places = rows;
#else
  tiles->x = x, tiles->places = places, tiles->offsets = chunk->offsets + from;
#endif
  multiply(tiles, are_tall, width);
}

/* A tile at a border goes run by run. A pixel whose tap is outside x reads another's there, and
 * keeps the sums that it had. That is as if it had multiplied zeroes, unless a weight is not
 * finite. */
INLINE void add_at_border(const Job *job, Tiles *whole, global const INPUT *x,
                          const Windows *windows, int first, const Chunk *chunk, bool is_tall,
                          int width, bool is_finite) {
  VECTOR kept[ROWS * VECTORS], next[ROWS * VECTORS], zeroes[VECTORS];
  UNROLLED(i, ROWS * VECTORS) {
    kept[i] = zeroes[i % VECTORS] = 0;
  }
  Tiles tile = {.count = 1, .ahead_step = whole->ahead_step, .start = kept, .base = zeroes};
  uint following = chunk->count ? rows_inside(job, windows, first, chunk->reach[0]) : 0;
  for (int run = 1, from = 0, to; from < chunk->count; from = to, run++) {
    const uint inside = following;
    while (run < chunk->runs &&
           (following = rows_inside(job, windows, first, chunk->reach[run])) == inside)
      run++;
    to = chunk->ends[run - 1];
    tile.w = whole->w + from * width, tile.ahead = whole->ahead + from * tile.ahead_step;
    tile.to = inside == ALL_ROWS ? kept : next;
    if (inside) {
      INDEX places[ROWS];
      UNROLLED(r, ROWS) {
        places[r] = windows->x[first + (inside >> r & 1 ? r : 31 - clz(inside))];
      }
      add_depths(job, &tile, x, places, chunk, from, to, is_tall, width);
    }
#pragma unroll 1
    for (int r = 0; inside != ALL_ROWS && r < (is_tall ? ROWS : FEW_ROWS); r++) {
      if (inside >> r & 1) {
        UNROLLED(v, VECTORS) {
          kept[r * VECTORS + v] = next[r * VECTORS + v];
        }
      } else if (!is_finite) {
#pragma unroll 1
        for (int i = 0; i < (to - from) * width; i++)
          kept[r * VECTORS + i % width] += tile.w[i] * (REAL)0;
      }
    }
  }
  whole->start = kept;
  add_depths(job, whole, x, windows->x + first, chunk, 0, 0, is_tall, width);
}

KERNEL JOIN(OPERATION, _outer)(PRODUCT_PARAMETERS, int block, int chunk_depths, int bands_first,
                               int pixels_ahead) {
  OPEN_JOB
  const INDEX channels = job.channels.count, panels = count_panels(channels, VECTORS);
  const INDEX blocks = CEIL_DIV(job.pixels, block), bands = CEIL_DIV(panels, job.band);
  UINDEX rest = GROUP_NUMBER, place = take(&rest, blocks * bands);
  const INDEX minor = take(&place, bands_first ? bands : blocks);
  const INDEX first_pixel = (bands_first ? place : minor) * block;
  const INDEX first_panel = (bands_first ? minor : place) * job.band;
  global const VECTOR *sheet =
      (global const VECTOR *)w + rest * (long)CEIL_DIV(channels, SPAN) * (job.part_depth + 1);
  Origin origin;
  enter_phase(&job, &origin, &rest);
  const INDEX depths = count_depths(&job);
  const int pixels = min((INDEX)block, count_pixels(&job) - first_pixel);
  if (pixels <= 0)
    return;
  enter_stack(&job, &origin, rest);
  x += origin.x, y += origin.y;

  Windows windows;
  find_windows(&job, first_pixel, pixels, &windows);
  const bool is_in_vectors = IS_IN_VECTORS;
  const bool is_one_sheet = job.batches.count * job.groups.count * job.phases == 1;
  VECTOR totals[(MOST_PIXELS + ROWS) * VECTORS], carried[CARRY_EVERY ? MOST_PIXELS * VECTORS : 1];
  Chunk chunk;
  chunk.count = 0;

  for (INDEX number = first_panel; number < min(first_panel + job.band, panels); number++) {
    Panel panel;
    find_panel(channels, VECTORS, number, &panel);
    Values biases[VECTORS];
    INDEX first_channels[VECTORS];
    read_panel(&job, bias, origin.bias, &panel, first_channels, biases);
    global const VECTOR *weights = sheet + panel.first * (long)(job.part_depth + 1);
    VECTOR zeroes = 0;
#pragma unroll 1
    for (int v = 0; v < panel.width; v++)
      zeroes += weights[v];
    const bool is_finite = all(zeroes == (REAL)0);
    weights += panel.width;
    for (int i = 0; CARRY_EVERY && i < pixels * VECTORS; i++)
      carried[i] = 0;

    INDEX first = 0;
    int uncarried = 0;
    do {
      const int count = min((INDEX)chunk_depths, depths - first);
      if (count > 0 && (depths > chunk_depths || number == first_panel))
        find_chunk(&job, first, count, &chunk);
      const bool is_last = first + count == depths, carries = IS_TIME_TO_CARRY(uncarried);
      const bool stores = STORES && is_last && is_in_vectors, puts = is_last && !stores;
      Tiles tiles = {.w = weights + first * (long)panel.width, .base_step = first ? VECTORS : 0};
      /* Past the end of w there may be no page, and each prefetch there would search for one. */
      const bool wraps = is_last && number == panels - 1 && is_one_sheet;
      tiles.ahead = (global const char *)(wraps ? sheet : tiles.w + count * panel.width);
      tiles.ahead_step =
          ahead_step_of(panel.width * sizeof(VECTOR), CEIL_DIV(pixels, ROWS), panel.width);
      if (HAS_OFFSETS && pixels_ahead && number == first_panel && count > 0) {
        tiles.pixels_ahead = pixels_ahead + chunk.offsets[count - 1];
        tiles.ahead_step = ahead_step_of(ROWS * job.axes[0].stride * job.axes[0].x * sizeof(INPUT),
                                         count, panel.width);
      }
#if STORES
      tiles.y = stores ? y + first_channels[0] : 0;
      tiles.residual = HAS_RESIDUAL ? extra + (origin.r + first_channels[0]) : 0;
      tiles.last_vector = first_channels[VECTORS - 1] - first_channels[0];
      tiles.least = HAS_RELU ? 0 : -INFINITY;
#endif
      for (int i = 0, end; i < pixels; i = end) {
        const bool are_tall = IS_TALL(pixels - i);
        const int rows = are_tall ? ROWS : FEW_ROWS;
        const int inside = windows.stretch_ends[windows.stretch[i]] - i;
        tiles.count = are_tall && !puts && HAS_OFFSETS ? max(min(inside, pixels - i) / ROWS, 1) : 1;
        end = min(i + tiles.count * rows, pixels);
        tiles.start = 0, tiles.to = totals + (depths > chunk_depths ? i * VECTORS : 0);
        tiles.base = first ? tiles.to : &biases[0].all;
#if STORES
        tiles.in_y = windows.y + i, tiles.in_residual = windows.r + i;
#endif
        if (inside >= rows)
          add_depths(&job, &tiles, x, windows.x + i, &chunk, 0, count, are_tall, panel.width);
        else
          add_at_border(&job, &tiles, x, &windows, i, &chunk, are_tall, panel.width, is_finite);
        tiles.ahead += tiles.count * count * tiles.ahead_step;
        for (int j = 0; carries && j < (end - i) * VECTORS; j++)
          CARRY(VECTOR, carried[i * VECTORS + j], tiles.to[j])
#pragma unroll 1
        for (int r = i; puts && r < end; r++) {
#pragma unroll 1
          for (int v = 0; v < panel.width; v++) {
            Values values = {tiles.to[(r - i) * VECTORS + v]};
            if (CARRY_EVERY)
              values.all += carried[r * VECTORS + v];
            PUT_CHANNELS(values, windows.y[r], origin.r + windows.r[r], first_channels[v])
          }
        }
      }
      first += count;
    } while (first < depths);
  }
}
