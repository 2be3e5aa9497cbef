/* Where the pixels of a block and the depths of a chunk lie in x. See outer.cl.
 *
 * MOST_PIXELS, MOST_DEPTHS  of a block and of a chunk */

#define ROOM (MOST_PIXELS + ROWS + LANES)
#define PUT_INDICES(to, indices) ((Places *)(to))->all = indices

typedef struct __attribute__((packed)) {
  INDICES all;
} Places;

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

/* The fields of a block's windows, each in a list. A tile's worth more repeat the last. */
typedef struct {
  INDEX x[ROOM], y[ROOM], r[ROOM], start[AXES][ROOM];
  INDEX inside[ROOM]; /* how many windows from this one on are all inside x */
} Windows;

INLINE void find_windows(const Job *job, INDEX first, int count, Windows *windows) {
  const Axis *row = &job->axes[0];
  INDICES everywhere = -1;
  Indices lanes;
  UNROLLED(i, LANES) {
    lanes.lane[i] = i;
  }
  for (int i = 0, end; i < count + ROWS; i = end) {
    const INDEX pixel = first + min(i, count - 1), step = i < count ? row->stride : 0;
    end =
        i < count ? i + min((INDEX)(count - i), row->outputs - pixel % row->outputs) : count + ROWS;
    Window window;
    find_window(job, pixel, &window);
    bool is_inside = true;
    UNROLLED(a, AXES) {
      const Axis *axis = &job->axes[a];
      is_inside &= a == 0 || (window.start[a] >= 0 &&
                              window.start[a] < axis->size - (axis->taps - 1) * axis->dilation);
    }
    const INDEX limit = is_inside ? row->size - (row->taps - 1) * row->dilation : 0;
#pragma unroll 1
    for (int j = i; j < end; j += LANES) {
      const INDICES along = i < count ? lanes.all + (j - i) : 0,
                    start = window.start[0] + along * step;
      PUT_INDICES(windows->x + j, window.x + along * (step * row->x));
      PUT_INDICES(windows->y + j, window.y + along * row->y);
      PUT_INDICES(windows->r + j, window.r + along * row->r);
      UNROLLED(a, AXES) {
        PUT_INDICES(windows->start[a] + j, a == 0 ? start : (INDICES)window.start[a]);
      }
      const INDICES inside = (start >= 0) & (start < limit);
      PUT_INDICES(windows->inside + j, inside & (count + ROWS - j - lanes.all));
      everywhere &= inside;
    }
  }
  for (int i = all(everywhere) ? -1 : count + ROWS - 1, run = 0; i >= 0; i--)
    windows->inside[i] = run = windows->inside[i] ? run + 1 : 0;
}

/* A bit for each of a tile's pixels that meets x at a tap. */
INLINE uint rows_inside(const Job *job, const Windows *windows, int first, const INDEX *reach) {
  uint bits = 0;
  UNROLLED(r, ROWS) {
    bool is_inside = true;
    UNROLLED(a, AXES) {
      is_inside &= WITHIN(windows->start[a][first + r] + reach[a], job->axes[a].size);
    }
    bits |= (uint)is_inside << r;
  }
  return bits;
}
