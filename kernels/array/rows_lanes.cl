/* rows.cl in a CPU's vectors, with totals in doubles. See math/lanes.cl too.
 *
 * A work-item takes `rows` rows in turn.
 *
 * FOLDS, STAGES
 * KEPT  the most elements of a row, if a costly term is kept from its fold until the results; or 0
 */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX rows, length, steps[ARRAYS];
  Walk walk;
} Job;

#define KEPT_LANES (KEPT ? kept + done / LANES : 0)

/* Leaves in lane 0 what `merge` makes of all. */
#define MERGE_LANES(type, lanes, merge)                                                            \
  _Pragma("unroll") for (int left = LANES; left > 1; left /= 2) lanes =                            \
      merge((MANY(type))(lanes.even, lanes.even), (MANY(type))(lanes.odd, lanes.odd));

#define SUM(a, b) ((a) + (b))

#define SUMMED(number, outcome, has_squares, ddof)                                                 \
  {                                                                                                \
    MANY(double) sums = 0, squares = 0;                                                            \
    EACH_VECTOR {                                                                                  \
      EACH_ARRAY(READ_OPERAND)                                                                     \
      MANY(double) terms = CONVERTED(TERM_LANES(number, OPERAND_LANES, KEPT_LANES), double);       \
      if (done + LANES > length) /* some lanes repeat elements */                                  \
        terms = lane_numbers >= done - i && lane_numbers < count ? terms : 0;                      \
      sums += terms, squares += terms * terms;                                                     \
    }                                                                                              \
    MERGE_LANES(double, sums, SUM)                                                                 \
    MERGE_LANES(double, squares, SUM)                                                              \
    held[number] = outcome(sums.s0, squares.s0, length, length > ddof ? length - ddof : 0);        \
  }

#define EXTREME(number, type, merge, start)                                                        \
  {                                                                                                \
    MANY(type) best = start;                                                                       \
    EACH_VECTOR {                                                                                  \
      EACH_ARRAY(READ_OPERAND)                                                                     \
      const MANY(type) terms = TERM_LANES(number, OPERAND_LANES, KEPT_LANES);                      \
      best = merge(best, terms);                                                                   \
    }                                                                                              \
    MERGE_LANES(type, best, merge)                                                                 \
    held[number] = best.s0;                                                                        \
  }

/* NaN wins. */
#define LEAST(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define GREATEST(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

constant long LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  const MANY(long) lane_numbers = MANY(vload)(0, LANE_NUMBERS);
  const UINDEX first = (UINDEX)ITEM_NUMBER * job.rows;
  const long length = job.length;
  MANY(float) kept[KEPT / LANES + 1];
  long steps[ARRAYS];
  UNROLLED(slot, ARRAYS)
    steps[slot] = job.steps[slot];
  for (UINDEX row = first; row < min(first + job.rows, (UINDEX)job.walk.count); row++) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, row, places)
    REAL held[FOLDS] = {0};
    STAGES
    MAKE_RUN(KEPT_LANES)
  }
}
