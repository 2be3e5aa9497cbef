/* Finding the outputs that a transform cannot give well enough. See blocks.cl and pairs.cl.
 *
 * A transform's rounding error goes with the magnitudes in the whole pair, up to its peak. An
 * output may only be off by a share of the largest in its own window. Where that is too little, the
 * window is faint, and the pair goes through another round with all but the faint elements as
 * zeroes. That changes no faint window, and lowers the peak. Or patch.cl takes them.
 *
 * So three things must be known of each window, and each is whether it holds an element of some
 * kind. Elements get a bit for each kind, 32 rows to a word, and the bits are spread over the
 * window by OR: along the rows by conv_mark, and along the other axes where they are used.
 *
 * The marks follow their pair in the workspace. A row of them has the elements' own bits, and then
 * the spread ones.
 *
 * TILE_ROWS  faint outputs are counted in tiles of so many cells
 * ROUNDING   the relative error of one operation
 * TOLERANCE  that of an output, over the taps' summed magnitude and the window's largest
 * TINY       what keeps its digits through a transform, with no underflow */

/* Once they are spread, the bits of faint outputs take the place of those of bright elements. */
enum { BRIGHT, NONZERO, LEFT_OUT, KINDS, FAINT = BRIGHT };

#define TILE_BITS ((1u << TILE_ROWS) - 1)

#if IN_VECTORS
#define WORD JOIN(uint, LANES)
#define TWO_WORDS JOIN(ulong, LANES)
#define LOAD_WORD(pointer) LOAD(0, pointer)
#define STORE_WORD(pointer, word) STORE(word, 0, pointer)
#define ONES_IF(truth) JOIN(convert_, WORD)(truth)
#define IS_SET(word, bit) JOIN(convert_, MASKS)(((word) >> (bit)&1) != 0)
#else
#define WORD uint
#define TWO_WORDS ulong
#define LOAD_WORD(pointer) (*(pointer))
#define STORE_WORD(pointer, word) *(pointer) = (word)
#define ONES_IF(truth) (-(uint)(truth))
#define IS_SET(word, bit) ((word) >> (bit)&1)
#endif

typedef union {
  WORD all;
  uint lane[LANES / SHARERS];
} Words;

#define EACH_COLUMN(column, count)                                                                 \
  for (int column = get_local_id(0) * (LANES / SHARERS); column < (count);                         \
       column += GROUP * (LANES / SHARERS))

#define WORDS CEIL_DIV(size.y, 32)
#define MARKS_OF(place) (global uint *)(PAIR_AT(place) + 2 * size.x * size.y * size.z)
#define MARK_ROW(kind, part, plane, word)                                                          \
  (((((kind)*2 + (part)) * size.z + (plane)) * WORDS + (word)) * 2 * size.x)

/* A skewed window is a rectangle too, whose rows overlap. It may reach past the block's columns. */
#define MARKED_COLUMNS (size.x + size.w)
#define WINDOW_HEIGHT(job)                                                                         \
  (size.w ? max((job).axes[0].taps / size.w, (INDEX)1) : (job).axes[1].taps)
#define WINDOW_WIDTH(job) ((job).axes[0].taps - (WINDOW_HEIGHT(job) - 1) * size.w)

/* The least that a round leaves out. Nothing is as large as a NaN. */
#define CEILING_OF(note) ((note)->ceiling ? DECODED((note)->ceiling) : (REAL)NAN)

/* A transform's error in roundings: so many times the taps' largest gain and a pair's root mean
 * square; the gain and the peak; and the taps' Euclidean length and the peak. They are fitted to be
 * over a third more than the worst that was measured, on flat, striped, noisy and spotted data. */
#define GAIN_BY_RMS 11
#define GAIN_BY_PEAK 3
#define LENGTH_BY_PEAK 16

/* One work-group notes what errors these taps give. */
BLOCKS_KERNEL(conv_weigh) {
  OPEN_BLOCKS
  local REAL sums[GROUP], squares[GROUP];
  const REAL gain = DECODED(notes->gain) * size.x * size.y * size.z;
  const REAL scale = gain > TINY ? 1 / gain : 1;
  const INDEX count = count_depths(&job);
  REAL sum = 0, square = 0;
  for (INDEX first = get_local_id(0); first < count; first += AT_ONCE * GROUP) {
    UNROLLED(i, AT_ONCE) {
      Depth depth;
      find_depth(&job, min(first + i * GROUP, count - 1), &depth);
      const REAL tap = w[depth.w] * (first + i * GROUP < count ? scale : 0);
      sum += fabs(tap), square += tap * tap;
    }
  }
  sums[get_local_id(0)] = sum, squares[get_local_id(0)] = square;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) > 0)
    return;
#pragma unroll(AT_ONCE)
  for (int i = 1; i < GROUP; i++)
    sum += sums[i], square += squares[i];
  const REAL per_peak = ROUNDING * (GAIN_BY_PEAK + LENGTH_BY_PEAK * sqrt(square));
  const REAL per_rms = ROUNDING * GAIN_BY_RMS;
  notes->per_peak = ENCODED(per_peak / (TOLERANCE * sum));
  notes->per_rms = ENCODED(per_rms / (TOLERANCE * sum));
  notes->least = ENCODED(gain > TINY ? TINY / min(gain, (REAL)1) : (REAL)INFINITY);
  notes->most_whole = ENCODED(1 / (2 * (per_peak + per_rms) * gain));
}

/* A work-group marks 32 rows of a block. */
BLOCKS_KERNEL(conv_mark) {
  OPEN_BLOCKS
  UINDEX rest = GROUP_NUMBER;
  const int word = take(&rest, WORDS), part = take(&rest, 2), plane = take(&rest, size.z);
  global Note *note = NOTE_OF(first_pair + rest);
  global uint *marks = MARKS_OF(rest);
  const REAL rms = sqrt((REAL)min(note->energy, (uint)FULL_ENERGY) / FULL_ENERGY);
  const REAL share = DECODED(notes->per_peak) + DECODED(notes->per_rms) * rms;
  const uint code = ENCODED(fmax(DECODED(note->peak) * share, DECODED(notes->least)));
  const REAL bright = DECODED(code), ceiling = CEILING_OF(note);
  const int kinds = note->ceiling ? KINDS : LEFT_OUT;
  if (word + part + plane + get_local_id(0) == 0)
    note->bright = code;
  Pair pair;
  find_pair(&job, step, first_pair + rest + note->skipped, &pair);

  EACH_COLUMN(column, MARKED_COLUMNS) {
    Run run;
    find_inputs(&job, &pair, step, size.w, part, column, plane, &run);
    WORD bits[KINDS] = {0};
#pragma unroll 1
    for (int first = 0; first < 32; first += AT_ONCE) {
      CELL cells[AT_ONCE] = {0};
      read_cells(&job, x, &pair, step, size.w, part, column, 32 * word + first, 1, size.y - 1,
                 plane, &run, cells);
      UNROLLED(i, AT_ONCE) {
        const uint bit = 1u << (first + i);
        bits[BRIGHT] |= ONES_IF(fabs(cells[i]) >= bright) & bit;
        bits[NONZERO] |= ONES_IF(cells[i] != 0) & bit;
        bits[LEFT_OUT] |= ONES_IF(fabs(cells[i]) >= ceiling) & bit;
      }
    }
    UNROLLED(kind, KINDS) {
      STORE_WORD(marks + MARK_ROW(kind, part, plane, word) + column, bits[kind]);
    }
  }
  barrier(CLK_GLOBAL_MEM_FENCE);

  const int width = WINDOW_WIDTH(job);
  EACH_COLUMN(column, step.w) {
    WORD bits = 0;
    for (int kind = 0; kind < kinds; kind++) {
      global uint *row = marks + MARK_ROW(kind, part, plane, word) + column;
      bits = kind == NONZERO ? bits : 0; /* what is bright is not zero */
      for (int first = 0; first < width && ANY(bits != ~0u); first += 8) {
        UNROLLED(i, 8) {
          bits |= LOAD_WORD(row + min(first + i, width - 1));
        }
      }
      STORE_WORD(row + MARKED_COLUMNS, bits);
    }
  }
}

/* For 32 rows of outputs, whether their windows hold an element of that kind. */
INLINE WORD windows_with(const Job *job, global const uint *marks, int4 size, int kind, uint part,
                         int column, int word, int plane) {
  WORD found = 0;
  for (int left = WINDOW_HEIGHT(*job); left > 0 && ANY(found != ~0u); left -= 32, word++) {
    WORD low = 0, high = 0;
    for (int deep = plane; deep < plane + (AXES == 3 ? job->axes[2].taps : 1); deep++) {
      global const uint *spread = marks + MARKED_COLUMNS + column;
      low |= LOAD_WORD(spread + MARK_ROW(kind, part, deep, min(word, WORDS - 1)));
      high |= LOAD_WORD(spread + MARK_ROW(kind, part, deep, min(word + 1, WORDS - 1)));
    }
    TWO_WORDS both = upsample(high, low);
    for (int rows = 1; rows < min(left, 32); rows *= 2)
      both |= both >> min(rows, min(left, 32) - rows);
    found |= JOIN(convert_, WORD)(both);
  }
  return found;
}
