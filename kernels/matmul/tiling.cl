/* What tiles.cl and tensor.cl share. See product.cl and parts.cl.
 *
 * A work-group makes TILE_C channels of TILE_P pixels, which run on across rows and images. It
 * walks its part of the depth STEP at a time. `band` tiles of channels are launched side by side,
 * so that the groups which run together share both of their operands in the cache.
 *
 * PIXELS   how x is fetched:
 *            IN_RUNS   with one tap and no padding, neighbouring pixels as aligned vectors
 *            DENSE     with one tap and no padding, neighbouring depths as aligned vectors
 *            SINGLY    with one tap and no padding
 *            MASKED    by a table of depths, if the taps of the axes add up to at most 31
 *            BOUNDED   by a table of depths, with a test for each axis
 * WEIGHTS  how w is fetched:
 *            DENSE     in aligned vectors, from depths that follow one another
 *            IN_RUNS   in aligned vectors
 *            SINGLY    with neighbouring work-items on one channel
 *            ACROSS    with neighbouring work-items on one depth
 *            ALONG     neighbouring channels as aligned vectors
 * INPUT_RUN  1, or so many input channels come before the taps in the order of depths. Then x has
 *            them as aligned vectors.
 * TURNED   1 if y has its channels innermost */

#define IN_RUNS 1
#define SINGLY 2
#define MASKED 3
#define BOUNDED 4
#define DENSE 5
#define ACROSS 6
#define ALONG 7

#define HAS_TABLE (PIXELS == MASKED || PIXELS == BOUNDED)

/* Where a depth lies from a window's corner. Masks test all axes in one instruction: a depth has
 * the bit of its tap on each, a window those of the taps outside x, and both the top bit if the
 * depth is past the end. */
typedef struct __attribute__((aligned(PIXELS == BOUNDED ? 16 : 2 * sizeof(INDEX)))) {
  INDEX x;
#if PIXELS == BOUNDED
  INDEX along[AXES];
#else
  uint mask;
#endif
} Reach;

#define PAST_THE_END 0x80000000u

/* The tables are rings of two blocks, each with one depth from every work-item. */
#define DECLARE_TABLES                                                                             \
  local Reach reaches[HAS_TABLE ? 2 * GROUP : 1] __attribute__((aligned(16)));                     \
  local INDEX w_offsets[HAS_TABLE && WEIGHTS != DENSE ? 2 * GROUP : 1] __attribute__((aligned(16)));

/* The place of a step's first depth in them. */
#define RING(step) ((UINDEX)(step) % (2 * GROUP / STEP) * STEP)

/* Fills the block that starts at a step, if one does. */
#define DESCRIBE(step)                                                                             \
  if (HAS_TABLE && (step) % (GROUP / STEP) == 0)                                                   \
    describe(&job, first + (step)*STEP + id, end, reaches + RING(step) + id,                       \
             w_offsets + RING(step) + id);

INLINE void describe(const Job *job, INDEX k, INDEX end, local Reach *reach,
                     local INDEX *w_offset) {
  Depth depth;
  find_depth(job, (UINDEX)k / INPUT_RUN, &depth);
  depth.input = depth.input * INPUT_RUN + (UINDEX)k % INPUT_RUN;
  place_depth(job, &depth);
  reach->x = depth.x;
  if (WEIGHTS != DENSE)
    *w_offset = depth.w;
#if PIXELS == BOUNDED
  UNROLLED(a, AXES) {
    const Axis *axis = &job->axes[a];
    reach->along[a] = k < end ? depth.tap[a] * axis->dilation : axis->size + axis->pad;
  }
#else
  uint mask = k < end ? 0 : PAST_THE_END, shift = 0;
  UNROLLED(a, AXES) {
    mask |= 1u << (shift + depth.tap[a]);
    shift += job->axes[a].taps;
  }
  reach->mask = mask;
#endif
}

/* The offset in w of depth i of a step. */
#define W_OFFSET(step, i)                                                                          \
  (WEIGHTS == DENSE ? first + (step)*STEP + (i)                                                    \
   : HAS_TABLE      ? w_offsets[RING(step) + (i)]                                                  \
                    : (first + (step)*STEP + (i)) * job.inputs.w)

/* What a work-item keeps of a pixel that it fetches. */
typedef struct {
  INDEX corner;
#if PIXELS == BOUNDED
  INDEX start[AXES];
#else
  uint excluded;
#endif
} Source;

INLINE void find_source(const Job *job, INDEX pixel, Source *source) {
  Window window;
  find_window(job, pixel, &window);
  source->corner = window.x;
#if PIXELS == BOUNDED
  UNROLLED(a, AXES) {
    source->start[a] = window.start[a];
  }
#else
  uint excluded = PAST_THE_END, bit = 1;
  UNROLLED(a, HAS_TABLE ? AXES : 0) {
    const Axis *axis = &job->axes[a];
    const INDEX start = window.start[a];
    /* The taps before x, and those before its end. A loop over them would make PoCL 7 compile all
     * that follows twice, for each source. */
    INDEX before = max(-start, (INDEX)0), within = max(axis->size - start, (INDEX)0);
    if (axis->dilation > 1)
      before = CEIL_DIV(before, axis->dilation), within = CEIL_DIV(within, axis->dilation);
    excluded |= (bit << min(before, axis->taps)) - bit |
                (bit << axis->taps) - (bit << min(within, axis->taps));
    bit <<= axis->taps;
  }
  source->excluded = excluded;
#endif
}

INLINE bool is_inside(const Job *job, const Source *source, const Reach *reach) {
#if PIXELS == BOUNDED
  bool inside = true;
  UNROLLED(a, AXES) {
    inside &= WITHIN(source->start[a] + reach->along[a], job->axes[a].size);
  }
  return inside;
#else
  return (source->excluded & reach->mask) == 0;
#endif
}

/* Declares where a work-group's tile lies, and moves x and w to its stack. */
#define FIND_TILE                                                                                  \
  OPEN_JOB                                                                                         \
  const int id = get_local_id(0);                                                                  \
  UINDEX stack = GROUP_NUMBER;                                                                     \
  const INDEX in_band = take(&stack, job.band);                                                    \
  Origin origin;                                                                                   \
  const INDEX phase = take_phase(&job, &origin, &stack);                                           \
  const INDEX first_pixel = take(&stack, CEIL_DIV(job.pixels, TILE_P)) * TILE_P;                   \
  const INDEX bands = CEIL_DIV(job.channels.count, TILE_C) / job.band;                             \
  const INDEX first_channel = (take(&stack, bands) * job.band + in_band) * TILE_C;                 \
  const INDEX part = take(&stack, job.parts), first = part * job.part_depth;                       \
  const INDEX end = min(first + job.part_depth, count_depths(&job));                               \
  const INDEX pixels = count_pixels(&job), steps = CEIL_DIV(end - first, STEP);                    \
  const int channels = min(job.channels.count - first_channel, (INDEX)TILE_C);                     \
  enter_stack(&job, &origin, stack);                                                               \
  x += origin.x, w += origin.w + first_channel * job.channels.w;

/* Goes through a work-item's share of the rows of `width` pixels from `start` on, which it takes
 * `lanes` at a time from `column` on. */
#define EACH_ROW(row, start, width, lanes)                                                         \
  _Pragma("unroll 4") for (int row = id / ((width) / (lanes));                                     \
                           row < ((start) + column < pixels ? channels : 0);                       \
                           row += CEIL_DIV(GROUP * (lanes), width))

#define PUT_ROW(four, channel, has_residual)                                                       \
  PUT_FOUR(y + (origin.y + window.y + (channel)*job.channels.y),                                   \
           (four) + BIAS_OF(origin.bias + (channel)),                                              \
           origin.r + window.r + (channel)*job.channels.r, has_residual)

/* Neighbouring work-items store 16 channels of a pixel at a time. */
#define STORE_TURNED(sums, pitch, start, width)                                                    \
  const uint sharers = CHANNELS_IN_FOURS ? 4 : 16;                                                 \
  for (int column = id / sharers; column < (width) && (start) + column < pixels;                   \
       column += GROUP / sharers) {                                                                \
    Window window;                                                                                 \
    find_window(&job, (start) + column, &window);                                                  \
    if (CHANNELS_IN_FOURS) {                                                                       \
      _Pragma("unroll 2") for (int row = id % 4 * 4; row < channels; row += 16) {                  \
        const INDEX channel = first_channel + row;                                                 \
        REAL four[4];                                                                              \
        UNROLLED(i, 4) {                                                                           \
          four[i] = (sums)[(row + i) * (pitch) + column] + BIAS_OF(origin.bias + channel + i);     \
        }                                                                                          \
        PUT_FOUR(y + (origin.y + window.y + channel), (REAL4)(four[0], four[1], four[2], four[3]), \
                 origin.r + window.r + channel, HAS_RESIDUAL)                                      \
      }                                                                                            \
    } else {                                                                                       \
      _Pragma("unroll 4") for (int row = id % 16; row < channels; row += 16)                       \
          PUT((sums)[row * (pitch) + column], origin, window, first_channel + row)                 \
    }                                                                                              \
  }

/* Stores the sums of `width` pixels from `start` on, which local memory has in rows of `pitch`.
 * They pass through there so that neighbouring work-items store neighbouring pixels. A short depth
 * leaves this most of the instructions, so each case has a loop of its own. */
#define STORE_SUMS(sums, pitch, start, width)                                                      \
  if (TURNED && job.parts == 1) {                                                                  \
    STORE_TURNED(sums, pitch, start, width)                                                        \
  } else if (TURNED || job.parts > 1 || IN_FOURS) {                                                \
    const int column = id % ((width) / 4) * 4;                                                     \
    local const REAL4 *fours = (local const REAL4 *)((sums) + column);                             \
    Window window;                                                                                 \
    find_window(&job, (start) + column, &window);                                                  \
    if (TURNED || job.parts > 1) {                                                                 \
      global REAL *to = PART_AT(part, stack, phase) + (start) + column;                            \
      EACH_ROW(row, start, width, 4) {                                                             \
        *(global REAL4 *)(to + (first_channel + row) * PARTS_PITCH) = fours[row * ((pitch) / 4)];  \
      }                                                                                            \
    } else if (HAS_RESIDUAL) {                                                                     \
      EACH_ROW(row, start, width, 4) {                                                             \
        PUT_ROW(fours[row * ((pitch) / 4)], first_channel + row, true)                             \
      }                                                                                            \
    } else {                                                                                       \
      EACH_ROW(row, start, width, 4) {                                                             \
        PUT_ROW(fours[row * ((pitch) / 4)], first_channel + row, false)                            \
      }                                                                                            \
    }                                                                                              \
  } else {                                                                                         \
    for (int column = id % (width); column < (width); column += GROUP) {                           \
      Window window;                                                                               \
      find_window(&job, (start) + column, &window);                                                \
      EACH_ROW(row, start, width, 1) {                                                             \
        PUT((sums)[row * (pitch) + column], origin, window, first_channel + row)                   \
      }                                                                                            \
    }                                                                                              \
  }
