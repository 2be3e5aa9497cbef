/* The greatest or the mean of each window along one axis, at a cost that hardly grows with the
 * window. See merging.cl.
 *
 * Level 0 of a pyramid is a line of x, and each element of a higher level merges FAN of the one
 * below. A window is a few elements at either end of each level. So nothing outside it is ever
 * merged, and a long sum is a tree of short ones. With a dilation, the places that share a
 * remainder have a pyramid of their own, and those lie interleaved.
 *
 * `walk` goes over a level, or the results. Its slots are that, the line of x, the line of
 * `levels`, and the place along the axis.
 *
 * FAN */

typedef struct {
  FIRST(results)
  FIRST(levels)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX span, stride, levels_step;
  INDEX top;   /* the highest level */
  INDEX below; /* while a level is made: where the one under it starts in `levels`, or -1 for x */
  Side side;
  Walk walk;
} Job;

#define OF_X(slot, name) name[places[slot] + min(place, job.side.size - 1) * job.side.step]
#define OF_LEVEL(start)                                                                            \
  ((start) < 0 ? (REAL)VALUE(OF_X) : levels[places[2] + ((start) + place) * job.levels_step])
#define MERGE(start, number)                                                                       \
  {                                                                                                \
    const INDEX place = (number)*job.side.dilation + remainder;                                    \
    const REAL value = OF_LEVEL(start);                                                            \
    total = MERGED(total, value);                                                                  \
  }

KERNEL pool_level(Job job, global REAL *results, global const REAL *levels OPERANDS) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(levels)
  EACH_ARRAY(MOVE_OPERAND)
  EACH_RESULT(at) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    const INDEX first = places[3] / job.side.dilation * FAN;
    const INDEX remainder = places[3] % job.side.dilation;
    REAL total = NOTHING;
    UNROLLED(i, FAN) {
      MERGE(job.below, first + i)
    }
    results[places[0]] = total;
  }
}

KERNEL pool_windows(Job job, global STORED *restrict results, global const REAL *levels OPERANDS) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(levels)
  EACH_ARRAY(MOVE_OPERAND)
  const INDEX dilation = job.side.dilation;
  EACH_RESULT(at) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    const INDEX start = places[3] * job.stride - job.side.pad;
    const INDEX skipped = CEIL_DIV(max(-start, (INDEX)0), dilation);
    const INDEX first = start + skipped * dilation, remainder = first % dilation;
    INDEX low = first / dilation;
    INDEX high = low + min(job.side.taps - skipped, CEIL_DIV(job.side.size - first, dilation));
    INDEX level_start = -1, length = CEIL_DIV(job.side.size, dilation);
    REAL total = NOTHING;
    for (INDEX level = 0; low < high; level++) {
      for (; low < high && (low % FAN || level == job.top); low++)
        MERGE(level_start, low)
      for (; low < high && high % FAN; high--)
        MERGE(level_start, high - 1)
      level_start = level ? level_start + length * dilation : 0;
      low /= FAN, high /= FAN, length /= FAN;
    }
    results[places[0]] = PACKED(OUTCOME(total, COUNTED(start, side)));
  }
}
