/* The kernel for rows in a CPU's vectors, with totals in doubles. See rows.cl and math/lanes.cl.
 *
 * A work-item takes `rows` rows in turn.
 *
 * KEPT  the most elements of a row, if a costly term is kept from its fold until the results; or 0
 */

#define KEPT_LANES (KEPT ? kept + done / LANES : 0)

/* Leaves in lane 0 what `merge` makes of all. */
#define MERGE_LANES(type, lanes, merge)                                                            \
  _Pragma("unroll") for (int left = LANES; left > 1; left /= 2) lanes =                            \
      merge((MANY(type))(lanes.even, lanes.even), (MANY(type))(lanes.odd, lanes.odd));

/* While the last fold computes, memory brings this row's results and the next row's operands. */
#define PREFETCH_NEXT(slot, type, name)                                                            \
  PREFETCH_LANES(name + places[slot] + job.walk.stride[slot][0] + i * steps[slot]);

#define SUMMED(number, outcome, has_squares, ddof)                                                 \
  {                                                                                                \
    MANY(double) sums = 0, squares = 0;                                                            \
    EACH_VECTOR {                                                                                  \
      EACH_ARRAY(READ_OPERAND)                                                                     \
      if (number == FOLDS - 1) {                                                                   \
        PREFETCH_LANES(results + places[0] + i * steps[0]);                                        \
        EACH_ARRAY(PREFETCH_NEXT)                                                                  \
      }                                                                                            \
      MANY(double) terms = CONVERTED(TERM_LANES(number, OPERAND_LANES, KEPT_LANES), double);       \
      if (done + LANES > length) /* some lanes repeat elements */                                  \
        terms = lane_numbers >= done - i && lane_numbers < count ? terms : 0;                      \
      sums += terms, squares += terms * terms;                                                     \
    }                                                                                              \
    MERGE_LANES(double, sums, SUM)                                                                 \
    MERGE_LANES(double, squares, SUM)                                                              \
    held[number] = outcome(sums.s0, squares.s0, length, length > ddof ? length - ddof : 0);        \
  }

/* NaN is kept apart, so that each step waits for only one instruction of the last. */
#define LEAST_NUMBER(a, b) ((b) < (a) ? (b) : (a))
#define GREATEST_NUMBER(a, b) ((b) > (a) ? (b) : (a))

#define EXTREME(number, type, merge, start)                                                        \
  {                                                                                                \
    MANY(type) best = start, nans = 0;                                                             \
    EACH_VECTOR {                                                                                  \
      EACH_ARRAY(READ_OPERAND)                                                                     \
      const MANY(type) terms = TERM_LANES(number, OPERAND_LANES, KEPT_LANES);                      \
      best = merge##_NUMBER(best, terms), nans = terms != terms ? terms : nans;                    \
    }                                                                                              \
    MERGE_LANES(type, best, merge##_NUMBER)                                                        \
    MERGE_LANES(type, nans, SUM)                                                                   \
    held[number] = nans.s0 == 0 ? best.s0 : nans.s0;                                               \
  }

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
