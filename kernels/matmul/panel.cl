/* A product on a CPU, with vectors across pixels. See product.cl and vectors.cl.
 *
 * One work-item makes `band` channels of VECTORS * LANES pixels, which run on across rows and
 * images. It gathers a panel of those pixels' inputs that fits the first-level cache, and passes
 * every channel's weights over it, ITEM_C channels at a time.
 *
 * VECTORS, ITEM_C  their product is the sums held in registers
 * MOST_CHANNELS    of a band: a multiple of ITEM_C
 * PANEL_DEPTH      rows of the panel
 * PACKS            1 to copy the weights first; 0 if they are REALs whose depths follow one another
 */

#define MOST_PIECES 4

/* The windows of a vector of pixels. Lanes past the last pixel repeat it.
 *
 * Where they lie 1 or 2 apart in x, but for a few jumps to another row or image, each piece between
 * the jumps is read as a whole vector, from the `base` that its lane 0 would have. */
typedef struct {
  Indices x, y, r, start[AXES], piece;
  INDEX base[LANES], lowest, highest; /* the last two of the bases */
  int pieces;
  bool are_adjacent; /* in y and the residual */
} Windows;

INLINE void find_windows(const Job *job, INDEX first_pixel, INDEX pixels, Windows *windows) {
  const Axis *row = &job->axes[0];
  Window window;
  INDEX left_in_row = 0;
  int pieces = 0;
  bool are_adjacent = true;
#pragma unroll 1
  for (int i = 0; i < LANES; i++, left_in_row--) {
    if (left_in_row <= 0) {
      const INDEX pixel = min(first_pixel + i, pixels - 1);
      find_window(job, pixel, &window);
      left_in_row = row->outputs - pixel % row->outputs;
    } else {
      window.start[0] += row->stride, window.x += row->stride * row->x;
      window.y += row->y, window.r += row->r;
    }
    windows->x.lane[i] = window.x, windows->y.lane[i] = window.y, windows->r.lane[i] = window.r;
    UNROLLED(a, AXES) {
      windows->start[a].lane[i] = window.start[a];
    }
    const INDEX base = window.x - i * row->stride * row->x;
    if (i == 0 || (first_pixel + i < pixels && base != windows->base[pieces - 1])) {
      windows->base[pieces++] = base;
      windows->lowest = i == 0 ? base : min(windows->lowest, base);
      windows->highest = i == 0 ? base : max(windows->highest, base);
    }
    windows->piece.lane[i] = pieces - 1;
    are_adjacent &= window.y == windows->y.lane[0] + i && window.r == windows->r.lane[0] + i;
  }
  windows->pieces = pieces, windows->are_adjacent = are_adjacent;
}

/* Fills one vector of each of the panel's rows, for `count` depths from `first` on. It goes tap by
 * tap, so that the test for the edges serves every input channel. Whole vectors can be read from
 * `lowest` to `highest`. */
INLINE void gather(const Job *job, VECTOR *panel, global const INPUT *x, const Windows *windows,
                   INDEX first, int count, INDEX lowest, INDEX highest) {
  const INDEX area = count_depths(job) / job->inputs.count;
  const INDEX step = job->axes[0].stride * job->axes[0].x;
  const bool has_pieces = (step == 1 || step == 2) && windows->pieces <= MOST_PIECES;
  lowest -= windows->lowest, highest -= windows->highest + step * LANES - 1;
  Depth depth, one;
  find_depth(job, first, &depth);
  find_depth(job, 1, &one);
  for (int tap = 0; tap < min((INDEX)count, area); tap++, advance_depth(job, &depth, &one)) {
    INDICES inside = -1;
    UNROLLED(a, AXES) {
      const INDICES along = windows->start[a].all + depth.tap[a] * job->axes[a].dilation;
      inside &= (along >= 0) & (along < job->axes[a].size);
    }
    const MASKS mask = JOIN(convert_, MASKS)(inside);
    const INDEX reach = depth.x - depth.input * job->inputs.x;
    const Indices places = {(windows->x.all + reach) & inside};

    for (INDEX k = tap, offset = depth.x; k < count; k += area, offset += job->inputs.x) {
      /* The next work-item's inputs lie in more rows than the processor follows by itself. */
      if (area == 1)
        FETCH_AHEAD(x + (windows->highest + offset) + VECTORS * LANES * step);
      Values values;
      if (has_pieces && offset >= lowest && offset <= highest) {
        values.all = read_every(x + (windows->base[0] + offset), step);
#pragma unroll 1
        for (int piece = 1; piece < windows->pieces; piece++)
          values.all = select(values.all, read_every(x + (windows->base[piece] + offset), step),
                              JOIN(convert_, MASKS)(windows->piece.all == piece));
      } else {
        UNROLLED(i, LANES) {
          values.lane[i] = READ((x + (offset - reach))[places.lane[i]]);
        }
      }
      panel[k * VECTORS] = select((VECTOR)0, values.all, mask);
    }
  }
}

#if PACKS
#define WEIGHT_OF(c, k) packed[k][c]
#else
#define WEIGHT_OF(c, k) rows[c][k]
#endif

INLINE void multiply(VECTOR *totals, global const WEIGHT *const *rows, const INDEX *offsets,
                     const VECTOR *panel, int count) {
#if PACKS
  REAL packed[PANEL_DEPTH][ITEM_C];
  for (int k = 0; k < count; k++) {
    UNROLLED(c, ITEM_C) {
      packed[k][c] = READ(rows[c][offsets[k]]);
    }
  }
#endif
  VECTOR sum[ITEM_C][VECTORS];
  UNROLLED(i, ITEM_C * VECTORS) {
    sum[i / VECTORS][i % VECTORS] = 0;
  }
#pragma unroll 2
  for (long k = 0; k < count; k++) {
    UNROLLED(c, ITEM_C) {
      UNROLLED(v, VECTORS) {
        sum[c][v] += WEIGHT_OF(c, k) * panel[k * VECTORS + v];
      }
    }
  }
  UNROLLED(i, ITEM_C * VECTORS) {
    totals[i] += sum[i / VECTORS][i % VECTORS];
  }
}

PRODUCT_KERNEL(panel) {
  OPEN_JOB
  UINDEX rest = GROUP_NUMBER;
  Origin origin;
  enter_phase(&job, &origin, &rest);
  const INDEX first_pixel = take(&rest, CEIL_DIV(job.pixels, VECTORS * LANES)) * VECTORS * LANES;
  const INDEX first_channel = take(&rest, CEIL_DIV(job.channels.count, job.band)) * job.band;
  const INDEX pixels = count_pixels(&job), depths = count_depths(&job);
  const int channels = min(job.band, job.channels.count - first_channel);
  if (first_pixel >= pixels)
    return;
  enter_stack(&job, &origin, rest);
  x += origin.x, w += origin.w + first_channel * job.channels.w;

  Windows windows[VECTORS];
  for (int v = 0; v < VECTORS; v++)
    find_windows(&job, first_pixel + v * LANES, pixels, windows + v);
  VECTOR panel[PANEL_DEPTH * VECTORS], totals[MOST_CHANNELS * VECTORS];
  VECTOR carried[CARRY_EVERY ? MOST_CHANNELS * VECTORS : 1];
  for (int i = 0; CARRY_EVERY && i < channels * VECTORS; i++)
    carried[i] = 0;
  int uncarried = 0;
  for (int c = 0; c < CEIL_DIV(channels, ITEM_C) * ITEM_C; c++) {
    UNROLLED(v, VECTORS) {
      totals[c * VECTORS + v] = BIAS_OF(origin.bias + first_channel + min(c, channels - 1));
    }
  }

  Depth depth, one;
  find_depth(&job, 0, &depth);
  find_depth(&job, 1, &one);
  const INDEX highest = (IS_FORWARD ? last_of_x(&job) : 0) - origin.x;
  for (INDEX first = 0; first < depths; first += PANEL_DEPTH) {
    const int count = min((INDEX)PANEL_DEPTH, depths - first);
#pragma unroll 1
    for (int v = 0; v < VECTORS; v++)
      gather(&job, panel + v, x, windows + v, first, count, -origin.x, highest);
    INDEX offsets[PACKS ? PANEL_DEPTH : 1];
    for (int k = 0; PACKS && k < count; k++, advance_depth(&job, &depth, &one))
      offsets[k] = depth.w;
    for (int c = 0; c < channels; c += ITEM_C) {
      global const WEIGHT *rows[ITEM_C];
      UNROLLED(i, ITEM_C) {
        rows[i] = w + min(c + i, channels - 1) * job.channels.w + (PACKS ? 0 : first);
      }
      UNROLLED(i, ITEM_C * VECTORS) {
        if (first + count == depths)
          FETCH_AHEAD(y + (origin.y +
                           (first_channel + min(c + i / VECTORS, channels - 1)) * job.channels.y +
                           windows[i % VECTORS].y.lane[LANES - 1]));
      }
      /* So short a run of each row of weights is over before the processor has noticed it. */
      for (int k = 0; !PACKS && c + ITEM_C < channels && k < count; k += 64 / sizeof(WEIGHT)) {
        UNROLLED(i, ITEM_C) {
          FETCH_AHEAD(rows[i] + ITEM_C * job.channels.w + k);
        }
      }
      multiply(totals + c * VECTORS, rows, offsets, panel, count);
    }
    if (IS_TIME_TO_CARRY(uncarried))
      for (int i = 0; i < channels * VECTORS; i++)
        CARRY(VECTOR, carried[i], totals[i])
  }
  for (int i = 0; CARRY_EVERY && i < channels * VECTORS; i++)
    totals[i] += carried[i];

  for (int c = 0; c < channels; c++) {
    global OUTPUT *to = y + (origin.y + (first_channel + c) * job.channels.y);
    const INDEX residual = origin.r + (first_channel + c) * job.channels.r;
#pragma unroll 1
    for (int v = 0; v < VECTORS; v++) {
      Values values = {totals[c * VECTORS + v]};
      const Windows *own = windows + v;
      if (own->are_adjacent && IS_ONE_RUN(residual + own->r.lane[0])) {
        PUT_LANES(to + own->y.lane[0], values, residual + own->r.lane[0])
      } else if (first_pixel + v * LANES < pixels) {
        /* Backwards, since a lane past the last pixel has its place. */
#pragma unroll(EPILOGUE ? 1 : LANES)
        for (int i = LANES - 1; i >= 0; i--)
          PUT_ONE(to[own->y.lane[i]], values.lane[i], residual + own->r.lane[i])
      }
    }
  }
}
