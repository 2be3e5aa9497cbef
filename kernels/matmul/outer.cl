/* A product on a CPU, with vectors across channels. See product.cl and outer_tile.cl.
 *
 * w is as pack.cl leaves it. One work-item makes `band` panels of channels for `block` pixels,
 * which run on across rows and images. It passes all its pixels over a chunk of a panel's depths,
 * while it prefetches the next chunk. The pixels are read where they lie, with any steps.
 *
 * A sum is in the same order wherever its pixel lies in a tile, so a part of a picture has the bits
 * of the whole.
 *
 * MOST_PIXELS, MOST_DEPTHS  of a block and of a chunk */

#define ROOM (MOST_PIXELS + ROWS)

/* Some depths of a panel, in runs that have one tap each. */
typedef struct {
  int count, runs;
  INDEX offsets[MOST_DEPTHS]; /* in a window of x */
  int ends[MOST_DEPTHS];
  INDEX reach[MOST_DEPTHS][AXES]; /* of a run's tap in a window */
} Chunk;

INLINE void find_chunk(const Job *job, INDEX first, int count, Chunk *chunk) {
  UINDEX tap = first;
  INDEX input = take(&tap, job->inputs.count);
  Depth depth, one;
  find_depth(job, tap, &depth);
  find_depth(job, 1, &one);
  int runs = 0;
  for (int k = 0; k < count; runs++, input = 0, advance_depth(job, &depth, &one)) {
    const int end = k + min((INDEX)(count - k), job->inputs.count - input);
    for (INDEX offset = depth.x + input * job->inputs.x; k < end; k++, offset += job->inputs.x)
      chunk->offsets[k] = offset;
    chunk->ends[runs] = end;
    UNROLLED(a, AXES) {
      chunk->reach[runs][a] = depth.tap[a] * job->axes[a].dilation;
    }
  }
  chunk->count = count, chunk->runs = runs;
}

/* The windows of some pixels, and whether each is all inside x. A tile's worth repeat the last. */
INLINE void find_windows(const Job *job, INDEX first, int count, Window *windows,
                         bool *are_inside) {
  const Axis *row = &job->axes[0];
  Window window;
  INDEX left_in_row = 0;
#pragma unroll 1
  for (int i = 0; i < count + ROWS; i++, left_in_row--) {
    if (i < count && left_in_row <= 0) {
      find_window(job, first + i, &window);
      left_in_row = row->outputs - (first + i) % row->outputs;
    } else if (i < count) {
      window.start[0] += row->stride, window.x += row->stride * row->x;
      window.y += row->y, window.r += row->r;
    }
    bool is_inside = true;
    UNROLLED(a, AXES) {
      const Axis *axis = &job->axes[a];
      is_inside &=
          window.start[a] >= 0 && window.start[a] + (axis->taps - 1) * axis->dilation < axis->size;
    }
    windows[i] = window, are_inside[i] = is_inside;
  }
}

/* A bit for each of a tile's pixels that meets x at a tap. */
INLINE uint rows_inside(const Job *job, const Window *windows, const INDEX *reach) {
  uint bits = 0;
  UNROLLED(r, ROWS) {
    bool is_inside = true;
    UNROLLED(a, AXES) {
      is_inside &= WITHIN(windows[r].start[a] + reach[a], job->axes[a].size);
    }
    bits |= (uint)is_inside << r;
  }
  return bits;
}

#define ALL_ROWS ((1u << ROWS) - 1)

#ifdef HALVES
/* Converts depths [from, to) of a window to REALs, at the start of a row. */
INLINE void stage(const Job *job, REAL *row, global const INPUT *window, const Chunk *chunk,
                  int from, int to) {
  for (int k = from; k < to; k += LANES) {
    const int last = k + LANES - 1;
    if (job->inputs.x == 1 && job->inputs.count >= LANES && last < to &&
        chunk->offsets[last] - chunk->offsets[k] == LANES - 1)
      STORE(READ_LANES(window + chunk->offsets[k]), 0, row + (k - from));
    else {
      INPUT gathered[LANES];
      UNROLLED(i, LANES) {
        gathered[i] = window[chunk->offsets[min(k + i, to - 1)]];
      }
      STORE(WIDENED(LOAD(0, gathered)), 0, row + (k - from));
    }
  }
}
#endif

/* Adds a chunk's products to a tile's `base`, and leaves that in its `to`.
 *
 * At a border the tile goes run by run. A pixel whose tap is outside x reads another's there, and
 * keeps the sums that it had. That is as if it had multiplied zeroes, unless a weight is not
 * finite.
 */
INLINE void add_chunk(const Job *job, const Tile *whole, global const INPUT *x,
                      const Window *windows, const Chunk *chunk, bool is_inside, bool is_tall,
                      int width, bool is_finite) {
  VECTOR kept[ROWS * VECTORS], next[ROWS * VECTORS], zeroes[VECTORS];
  Tile tile = *whole;
  if (!is_inside) {
    UNROLLED(i, ROWS * VECTORS) {
      kept[i] = zeroes[i % VECTORS] = 0;
    }
    tile.start = kept, tile.base = zeroes, tile.base_step = 0;
  }
  uint following = is_inside ? ALL_ROWS : rows_inside(job, windows, chunk->reach[0]);
  for (int run = is_inside ? chunk->runs : 1, from = 0, to; from < chunk->count; from = to, run++) {
    const uint inside = following;
    while (run < chunk->runs &&
           (following = rows_inside(job, windows, chunk->reach[run])) == inside)
      run++;
    to = chunk->ends[run - 1];
    tile.w = whole->w + from * width, tile.count = to - from;
    tile.ahead = whole->ahead + from * tile.ahead_step, tile.offsets = chunk->offsets + from;
    tile.to = is_inside ? whole->to : inside == ALL_ROWS ? kept : next;
    if (inside) {
      const int other = 31 - clz(inside);
#ifdef HALVES
      REAL staged[ROWS][MOST_DEPTHS + LANES];
#pragma unroll 1
      for (int r = 0; r < (is_tall ? ROWS : FEW_ROWS); r++)
        stage(job, staged[r], x + windows[inside >> r & 1 ? r : other].x, chunk, from, to);
      UNROLLED(r, ROWS) {
        tile.rows[r] = staged[r];
      }
#else
      UNROLLED(r, ROWS) {
        tile.rows[r] = x + windows[inside >> r & 1 ? r : other].x;
      }
#endif
      multiply(&tile, is_tall, width);
    }
#pragma unroll 1
    for (int r = 0; inside != ALL_ROWS && r < ROWS; r++) {
      if (inside >> r & 1) {
        UNROLLED(v, VECTORS) {
          kept[r * VECTORS + v] = next[r * VECTORS + v];
        }
      } else if (!is_finite) {
#pragma unroll 1
        for (int i = 0; i < tile.count * width; i++)
          kept[r * VECTORS + i % width] += tile.w[i] * (REAL)0;
      }
    }
  }
#pragma unroll 1
  for (int r = 0; !is_inside && r < (is_tall ? ROWS : FEW_ROWS); r++) {
    UNROLLED(v, VECTORS) {
      whole->to[r * VECTORS + v] = whole->base[r * whole->base_step + v] + kept[r * VECTORS + v];
    }
  }
}

KERNEL JOIN(OPERATION, _outer)(PRODUCT_PARAMETERS, int block, int chunk_depths, int bands_first) {
  OPEN_JOB
  const INDEX channels = job.channels.count, panels = count_panels(channels, VECTORS);
  const INDEX blocks = CEIL_DIV(job.pixels, block), bands = CEIL_DIV(panels, job.band);
  UINDEX rest = GROUP_NUMBER, place = take(&rest, blocks * bands);
  const INDEX minor = take(&place, bands_first ? bands : blocks);
  const INDEX first_pixel = (bands_first ? place : minor) * block;
  const INDEX first_panel = (bands_first ? minor : place) * job.band;
  global const VECTOR *sheet =
      (global const VECTOR *)w + rest * (long)CEIL_DIV(channels, LANES) * (job.part_depth + 1);
  Origin origin;
  enter_phase(&job, &origin, &rest);
  const INDEX depths = count_depths(&job);
  const int pixels = min((INDEX)block, count_pixels(&job) - first_pixel);
  if (pixels <= 0)
    return;
  enter_stack(&job, &origin, rest);
  x += origin.x, y += origin.y;

  Window windows[ROOM];
  bool are_inside[ROOM];
  find_windows(&job, first_pixel, pixels, windows, are_inside);
  const bool is_in_vectors = channels >= LANES && job.channels.y == 1 &&
                             (job.channels.r == 1 || !(EPILOGUE || HAS_RESIDUAL));
  VECTOR totals[ROOM * VECTORS], carried[CARRY_EVERY ? ROOM * VECTORS : 1];
  Chunk chunk;
  chunk.count = 0;

  for (INDEX number = first_panel; number < min(first_panel + job.band, panels); number++) {
    Panel panel;
    find_panel(channels, VECTORS, number, &panel);
    Values biases[VECTORS];
    INDEX first_channels[VECTORS];
    global const VECTOR *weights = sheet + panel.first * (long)(job.part_depth + 1);
    VECTOR zeroes = 0;
#pragma unroll 1
    for (int v = 0; v < VECTORS; v++) {
      const int own = min(v, panel.width - 1);
      const INDEX channel = first_channels[v] = first_channel_of(panel.first + own, channels);
      zeroes += weights[own];
      read_biases(&job, bias, origin.bias, channel, biases + v);
    }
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
      Tile tile;
      tile.w = weights + first * (long)panel.width, tile.start = 0;
      tile.ahead = (global const char *)(tile.w + count * panel.width);
      tile.ahead_step =
          min(64, CEIL_DIV(panel.width * (int)sizeof(VECTOR), CEIL_DIV(pixels, ROWS)));
      for (int i = 0, rows; i < pixels; i += rows, tile.ahead += count * tile.ahead_step) {
        const bool is_tall = IS_TALL(pixels - i);
        rows = min(pixels - i, is_tall ? ROWS : FEW_ROWS);
        bool is_inside = count > 0;
        UNROLLED(r, ROWS) {
          is_inside &= are_inside[i + r];
        }
        tile.to = totals + (depths > chunk_depths ? i * VECTORS : 0);
        tile.base = first ? tile.to : &biases[0].all, tile.base_step = first ? VECTORS : 0;
        add_chunk(&job, &tile, x, windows + i, &chunk, is_inside, is_tall, panel.width, is_finite);
        for (int j = 0; carries && j < rows * VECTORS; j++)
          CARRY(VECTOR, carried[i * VECTORS + j], tile.to[j])
#pragma unroll 1
        for (int r = 0; is_last && r < rows; r++) {
          const Window *window = windows + i + r;
#pragma unroll 1
          for (int v = 0; v < panel.width; v++) {
            Values values = {tile.to[r * VECTORS + v]};
            if (CARRY_EVERY)
              values.all += carried[(i + r) * VECTORS + v];
            PUT_CHANNELS(values, window->y, origin.r + window->r, first_channels[v])
          }
        }
      }
      first += count;
    } while (first < depths);
  }
}
