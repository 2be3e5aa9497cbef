/* Where the pixels of a block and the depths of a chunk lie in x. See outer.cl.
 *
 * MOST_PIXELS, MOST_DEPTHS  of a block and of a chunk */

#define ROOM (MOST_PIXELS + ROWS + LANES)
#define ALL_ROWS ((1u << ROWS) - 1)

#define PRIVATE_AT(type, first)                                                                    \
  ((struct __attribute__((packed, may_alias)) { type all; } *)(first))->all
#define INDICES_AT(first) PRIVATE_AT(INDICES, first)
#define EIGHT_AT(first) PRIVATE_AT(JOIN(INDEX, 8), first)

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
  /* Windows that follow one another and are all inside x make a stretch. The others have 0. */
  INDEX stretch[ROOM];
  int stretch_ends[ROOM], count, borders;
} Windows;

/* Adds some pixels of one row, which are all inside x or all at a border. */
static APART void add_windows(const Job *job, INDEX first, int count, Windows *windows) {
  const Axis *row = &job->axes[0];
  Window window;
  find_window(job, first, &window);
  bool is_inside = true;
  UNROLLED(a, AXES) {
    const Axis *axis = &job->axes[a];
    is_inside &=
        window.start[a] >= 0 && window.start[a] < axis->size - (axis->taps - 1) * axis->dilation;
  }
  Indices lanes;
  UNROLLED(i, LANES) {
    lanes.lane[i] = i;
  }
#pragma unroll 1
  for (int i = 0, place = windows->count; i < count; i += LANES, place += LANES) {
    const INDICES along = lanes.all + i;
    INDICES_AT(windows->x + place) = window.x + along * (row->stride * row->x);
    INDICES_AT(windows->y + place) = window.y + along * row->y;
    INDICES_AT(windows->r + place) = window.r + along * row->r;
    UNROLLED(a, AXES) {
      INDICES_AT(windows->start[a] + place) = window.start[a] + along * (a == 0 ? row->stride : 0);
    }
    INDICES_AT(windows->stretch + place) = (INDICES)(is_inside ? windows->borders + 1 : 0);
  }
  windows->count += count, windows->borders += !is_inside;
  windows->stretch_ends[windows->borders + 1] = windows->count;
}

/* The pixels at the ends of rows come after the others, so that they share few tiles. */
INLINE void find_windows(const Job *job, INDEX first, int count, Windows *windows) {
  const Axis *row = &job->axes[0];
  const INDEX room = row->size + row->pad - (row->taps - 1) * row->dilation;
  const INDEX low = CEIL_DIV(max(row->pad, (INDEX)0), row->stride),
              high = CEIL_DIV(max(room, (INDEX)0), row->stride);
  windows->count = windows->borders = windows->stretch_ends[0] = 0;
  int ends[MOST_PIXELS], lefts = 0, rights = MOST_PIXELS;
  INDEX output = first % row->outputs;
#pragma unroll 1
  for (int i = 0, length; i < count; i += length, output = 0) {
    length = min((INDEX)(count - i), row->outputs - output);
    const int from = clamp(low - output, (INDEX)0, (INDEX)length),
              to = clamp(high - output, (INDEX)from, (INDEX)length);
    if (from < to)
      add_windows(job, first + i + from, to - from, windows);
#pragma unroll 1
    for (int j = 0; j < length - (to - from); j++)
      ends[j < from ? lefts++ : --rights] = i + (j < from ? j : j - from + to);
  }
#pragma unroll 1
  for (int i = 0; i < lefts + MOST_PIXELS - rights; i++)
    add_windows(job, first + ends[i < lefts ? i : MOST_PIXELS - 1 - (i - lefts)], 1, windows);
#pragma unroll 1
  for (int i = count; i < count + ROWS; i++) {
    windows->x[i] = windows->x[i - 1], windows->stretch[i] = windows->stretch[i - 1];
    windows->y[i] = windows->y[i - 1], windows->r[i] = windows->r[i - 1];
    UNROLLED(a, AXES) {
      windows->start[a][i] = windows->start[a][i - 1];
    }
  }
  windows->stretch_ends[windows->borders + 1] = count + ROWS;
}

/* A bit for each of a tile's pixels that meets x at a tap. */
INLINE uint rows_inside(const Job *job, const Windows *windows, int first, const INDEX *reach) {
  JOIN(INDEX, 8) bits = (JOIN(INDEX, 8))(1, 2, 4, 8, 16, 32, 64, 128);
  UNROLLED(a, AXES) {
    const JOIN(INDEX, 8) places = EIGHT_AT(windows->start[a] + first) + reach[a];
    bits &= (places >= 0) & (places < job->axes[a].size);
  }
  const JOIN(INDEX, 4) four = bits.lo | bits.hi;
  return (four.x | four.y | four.z | four.w) & ALL_ROWS;
}
