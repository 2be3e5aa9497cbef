/* Resizes two axes at once, where each result has one neighbour or two along each, and its place
 * among those is a fraction that grows evenly. See cells.cl.
 *
 * `walk` goes over the results. Its slots are the result, the plane of x, and for each of the two
 * axes the fraction's numerator, before `start` is added.
 *
 * IS_LINEAR  1 to mix two neighbours, 0 to take the one below
 * IN_ROWS    1 if a CPU's run of `channels` is a row along the inner axis. It mixes two rows of x
 *            first, and keeps that for as long as the neighbours stay. */

/* The denominator is as a walk's extent, so that QUOTIENT takes it. */
typedef struct {
  INDEX size, step, slope, start, extent[1], magic[1], shift[1];
#if IS_LINEAR
  REAL reciprocal;
#endif
} Line;

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX span, channels, step; /* of the results along a row */
  Line outer, inner;
  Walk walk;
} Job;

/* Declares the offsets of a place's neighbours, and how far it is past the first. */
#define FIND_NEIGHBOURS(line, place)                                                               \
  const UINDEX line##_place =                                                                      \
      clamp(place + job.line.start, (INDEX)0, (job.line.size - 1) * job.line.extent[0]);           \
  const INDEX line##_below = QUOTIENT(line##_place, job.line, 0);                                  \
  const INDEX line##_rest = line##_place - line##_below * job.line.extent[0];                      \
  const INDEX line[] = {line##_below * job.line.step,                                              \
                        (line##_below + (line##_rest > 0)) * job.line.step};

/* A place that falls on a neighbour has it twice, and half of each keeps an infinity what it is. */
#define SHARE(line) (line##_rest > 0 ? line##_rest * job.line.reciprocal : (REAL)0.5f)
#define MIXED(a, b, line) ((a) * (1 - SHARE(line)) + (b)*SHARE(line))
#define NEIGHBOUR(i, j) READ_CELL(places[1] + channel + outer[i] + inner[j])

KERNEL NAME(Job job, global STORED *restrict results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  DECLARE_PLACES
  EACH_RESULT(at) {
    FIND_PLACES(at)
    FIND_NEIGHBOURS(outer, places[2])
#if IN_ROWS
    REAL before = 0, after = 0;
    for (INDEX i = 0, held = -1, channel = 0; i < job.channels; i++) {
      FIND_NEIGHBOURS(inner, places[3] + i * job.inner.slope)
#if IS_LINEAR
      if (inner_below != held) {
        const INDEX inner[] = {inner_below * job.inner.step,
                               min(inner_below + 1, job.inner.size - 1) * job.inner.step};
        before = MIXED(NEIGHBOUR(0, 0), NEIGHBOUR(1, 0), outer);
        after = MIXED(NEIGHBOUR(0, 1), NEIGHBOUR(1, 1), outer);
        held = inner_below;
      }
      WRITE_CELL(places[0] + i * job.step, inner_rest > 0 ? MIXED(before, after, inner) : before);
#else
      WRITE_CELL(places[0] + i * job.step, NEIGHBOUR(0, 0));
#endif
    }
#else
    FIND_NEIGHBOURS(inner, places[3])
    EACH_CELL(channel) {
#if IS_LINEAR
      const CELL upper = MIXED(NEIGHBOUR(0, 0), NEIGHBOUR(0, 1), inner);
      const CELL lower = MIXED(NEIGHBOUR(1, 0), NEIGHBOUR(1, 1), inner);
      WRITE_CELL(places[0] + channel, MIXED(upper, lower, outer));
#else
      WRITE_CELL(places[0] + channel, NEIGHBOUR(0, 0));
#endif
    }
#endif
  }
}
