/* A large filter through Fourier transforms of overlapping blocks. See fft.cl.
 *
 * The taps are real, so two blocks that are neighbours along the rows go through as one: the real
 * and the imaginary part of a pair. A launch takes some pairs through one stage, and a work-group
 * takes LANES lines of one. The taps go through the first three stages, to become the spectrum.
 *
 * A filter of one axis has its blocks folded into rows that start `skew` elements apart, and are
 * twice that long. Its taps make rows of `skew`, and so it is a filter of two axes.
 *
 * `extra` is the workspace: the roots of unity for each axis, the spectrum, and the pairs. Each of
 * the last two is planes of squares, and a square has LANES rows of LANES real and LANES imaginary
 * parts. So lines along any axis lie in whole vectors.
 *
 * A transform spreads a NaN over its pair, and the rounding error of a huge element too. Such a
 * pair gets its flag in `bias` set, and the host does it again with a direct kernel.
 *
 * HUGE  the largest element that is not huge */

enum { DOWN, DEEP, ACROSS, DEEP_BACK, DOWN_BACK };

/* Where a pair's outputs start, and how many its first block has. */
typedef struct {
  INDEX start[3], count[3], x, y;
} Pair;

#define OF_AXIS(vector, a) ((a) == 0 ? (vector).x : (a) == 1 ? (vector).y : (vector).z)

INLINE void find_pair(const Job *job, int4 step, ulong number, Pair *pair) {
  const INDEX each = job->band; /* pairs of an image */
  const INDEX image = number / each;
  UINDEX rest = number - (ulong)image * each;
  pair->x = image * job->images.x, pair->y = image * job->images.y;
  UNROLLED(a, 3) {
    const INDEX length = OF_AXIS(step, a) * (a == 0 ? 2 : 1), outputs = job->axes[a].outputs;
    pair->start[a] = a < AXES ? take(&rest, CEIL_DIV(outputs, length)) * length : 0;
    pair->count[a] = min(length, outputs - pair->start[a]);
  }
}

/* A cell's place along each axis, from the start of its pair's outputs or of their first window. */
#define FIND_PLACES(places, part, column, row)                                                     \
  const INDEX places[3] = {(part)*step.x + (column) + (INDEX)(row)*skew, skew ? 0 : (row), plane};

/* Whether a block has that output, or with `beyond` whether one of their windows has that input. */
INLINE bool is_within(const Job *job, const Pair *pair, int4 step, uint part, const INDEX *places,
                      bool beyond) {
  bool has = part * step.x < pair->count[0];
  UNROLLED(a, AXES) {
    const INDEX end = a == 0 ? min(pair->count[0], (INDEX)(part + 1) * step.x) : pair->count[a];
    has &= places[a] < end + (beyond ? job->axes[a].taps - 1 : 0);
  }
  return has;
}

/* Whether an input is in x or repeats one that is, and where. */
INLINE bool find_input(const Job *job, const Pair *pair, const INDEX *places, INDEX *offset) {
  bool is_inside = true;
  *offset = pair->x;
  UNROLLED(a, AXES) {
    const Axis *axis = &job->axes[a];
    const INDEX i = fold(pair->start[a] + places[a] - axis->pad, axis->size, BORDER(job->options));
    is_inside &= WITHIN(i, axis->size);
    *offset += (WITHIN(i, axis->size) ? i : 0) * axis->x;
  }
  return is_inside;
}

INLINE REAL input_at(const Job *job, global const INPUT *x, const Pair *pair, int4 step, uint part,
                     const INDEX *places) {
  INDEX offset;
  const bool is_inside = find_input(job, pair, places, &offset);
  const REAL value = READ(x[offset]);
  return !is_within(job, pair, step, part, places, true) ? 0 : is_inside ? value : job->outside;
}

INLINE REAL tap_at(const Job *job, global const WEIGHT *w, const INDEX *places) {
  INDEX offset = 0;
  UNROLLED(a, AXES) {
    if (places[a] >= job->axes[a].taps)
      return 0;
    offset += places[a] * job->axes[a].w;
  }
  return w[offset];
}

INLINE INDEX output_offset(const Job *job, const Pair *pair, const INDEX *places) {
  INDEX offset = pair->y;
  UNROLLED(a, AXES) {
    offset += (pair->start[a] + places[a]) * job->axes[a].y;
  }
  return offset;
}

#if IN_VECTORS
#define EACH_LANE(i) _Pragma("unroll 1") for (int i = 0; i < LANES; i++)
#define TRUTH MASKS
#define ANY(truth) any(truth)
#else
typedef union {
  REAL all, lane[1];
} Values;
#define EACH_LANE(i) UNROLLED(i, 1)
#define TRUTH int
#define ANY(truth) (truth)
#endif

/* `size` has a block's cells along each axis, and then `skew`. `step` has its outputs likewise, and
 * then how many of its columns hold any. `first_pair` is -1 for the taps. */
KERNEL conv_blocks(Job job, global const INPUT *restrict x, global const WEIGHT *restrict w,
                   global uint *bias, global REAL *extra, global OUTPUT *restrict y, int4 size,
                   int4 step, long first_pair, int stage) {
  OPEN_JOB
  SPACE CELL lines[2 * LONGEST * SHARERS];
  const int skew = size.w, area = 2 * size.x * size.y;
  const bool is_taps = first_pair < 0, is_deep = AXES == 3 && (stage == DEEP || stage == DEEP_BACK);

  UINDEX rest = get_group_id(0);
  const int columns = stage == DOWN_BACK ? step.w : stage == ACROSS ? 1 : size.x;
  const int column = take(&rest, CEIL_DIV(columns, LANES)) * LANES;
  const int row = stage == ACROSS ? take(&rest, size.y / LANES) * LANES
                  : is_deep       ? take(&rest, size.y)
                                  : 0;
  const int plane = AXES < 3 || is_deep ? 0 : take(&rest, stage == DOWN_BACK ? step.z : size.z);
  const long number = is_taps ? 0 : first_pair + rest;

  const uint length = stage == ACROSS ? size.x : is_deep ? size.z : size.y;
  global const JOIN(REAL, 2) *roots =
      (global const JOIN(REAL, 2) *)extra + (stage == ACROSS ? 0 : size.x) + (is_deep ? size.y : 0);
  global REAL *spectrum =
      extra + (job.part_depth + plane * area +
               2 * (row / LANES * LANES * size.x + (column + row % LANES) * LANES));
  global REAL *own = spectrum + (is_taps ? 0 : (long)(rest + 1) * area * size.z);
  const int near = is_deep ? area : 2 * LANES;
  const int far = LANES * (is_deep ? area : stage == ACROSS ? near : 2 * size.x);
#define STORED_AT(part, n, lane) ((n) / LANES * far + (n) % LANES * near + (part)*LANES + (lane))
  /* Where single elements are moved, each square is transposed on the way. */
  const bool turns_in = !IN_VECTORS && stage == ACROSS, turns_out = turns_in && !is_taps;
#define TURNED_AT(turns, part, n, lane)                                                            \
  AT(part, (turns) ? (n) - (n) % LANES + (lane) : (n), (turns) ? (n) % LANES : (lane))

  Pair pair;
  if (stage == DOWN || stage == DOWN_BACK)
    find_pair(&job, step, number, &pair);
  TRUTH is_wild = 0;
  if (stage == DOWN && is_taps) {
    const REAL scale = (REAL)2 / area / size.z;
    EACH_CELL(n, lane, length) {
      Values values;
      EACH_LANE(i) {
        FIND_PLACES(places, 0, column + lane + i, n)
        values.lane[i] = skew && column + lane + i >= skew ? 0 : tap_at(&job, w, places);
      }
      lines[AT(REAL_PART, n, lane)] = values.all * scale, lines[AT(IMAGINARY_PART, n, lane)] = 0;
    }
  } else if (stage == DOWN) {
#pragma unroll(IN_VECTORS ? 1 : 2)
    EACH_CELL(n, lane, length) {
      UNROLLED(part, 2) {
        Values values = {0};
        bool is_left = true;
#if IN_VECTORS
        FIND_PLACES(first, part, column, n)
        FIND_PLACES(last, part, column + LANES - 1, n)
        const INDEX left = pair.start[0] + first[0] - job.axes[0].pad;
        INDEX offset;
        is_left = is_within(&job, &pair, step, part, first, true);
        if (job.axes[0].x == 1 && left >= 0 && left + LANES <= job.axes[0].size &&
            is_within(&job, &pair, step, part, last, true) &&
            find_input(&job, &pair, first, &offset)) {
          values.all = READ_LANES(x + offset), is_left = false;
          PREFETCH(x + offset + 2 * LANES); /* for a later work-item */
        }
#endif
        if (is_left) {
          EACH_LANE(i) {
            FIND_PLACES(places, part, column + lane + i, n)
            values.lane[i] = input_at(&job, x, &pair, step, part, places);
          }
        }
        is_wild |= fabs(values.all) > (REAL)HUGE;
        lines[AT(part, n, lane)] = values.all;
      }
    }
  } else {
#pragma unroll(IN_VECTORS ? 1 : 4)
    EACH_CELL(n, lane, length) {
      UNROLLED(part, 2) {
        lines[TURNED_AT(turns_in, part, n, lane)] = LOAD_CELL(own + STORED_AT(part, n, lane));
      }
    }
  }
  MEET

  const bool multiplies = stage == ACROSS && !is_taps;
  for (uint backward = stage > ACROSS; backward <= (stage > ACROSS || multiplies); backward++) {
#if IN_VECTORS
    if (stage == ACROSS && !backward)
      transpose_squares(lines, length);
#endif
    transform(lines, length, roots, backward);
    /* By the conjugate, since this correlates. */
    EACH_CELL(n, lane, multiplies && !backward ? length : 0) {
      const CELL re = lines[AT(REAL_PART, n, lane)], im = lines[AT(IMAGINARY_PART, n, lane)];
      const CELL by_re = LOAD_CELL(spectrum + STORED_AT(REAL_PART, n, lane));
      const CELL by_im = LOAD_CELL(spectrum + STORED_AT(IMAGINARY_PART, n, lane));
      lines[AT(REAL_PART, n, lane)] = re * by_re + im * by_im;
      lines[AT(IMAGINARY_PART, n, lane)] = im * by_re - re * by_im;
    }
    MEET
  }
#if IN_VECTORS
  if (multiplies)
    transpose_squares(lines, length);
#endif

  if (stage != DOWN_BACK) {
    EACH_CELL(n, lane, length) {
      UNROLLED(part, 2) {
        STORE_CELL(own + STORED_AT(part, n, lane), lines[TURNED_AT(turns_out, part, n, lane)]);
      }
    }
  } else {
    EACH_CELL(n, lane, skew ? step.x / skew : step.y) {
      UNROLLED(part, 2) {
        Values values = {lines[AT(part, n, lane)]};
        is_wild |= !isfinite(values.all);
#if IN_VECTORS
        FIND_PLACES(first, part, column, n)
        FIND_PLACES(last, part, column + LANES - 1, n)
        if (!is_within(&job, &pair, step, part, first, false))
          continue;
        if (job.axes[0].y == 1 && column + LANES <= step.w &&
            is_within(&job, &pair, step, part, last, false)) {
          write_lanes(y + output_offset(&job, &pair, first), &values);
          continue;
        }
#endif
        EACH_LANE(i) {
          FIND_PLACES(places, part, column + lane + i, n)
          if (column + lane + i < step.w && is_within(&job, &pair, step, part, places, false))
            y[output_offset(&job, &pair, places)] = TO_OUTPUT(values.lane[i]);
        }
      }
    }
  }
  if (ANY(is_wild))
    atomic_or(bias + number, 1);
}
