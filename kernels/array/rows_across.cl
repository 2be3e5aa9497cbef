/* The kernel for short rows on a CPU: each lane of a vector has a row of its own, with totals in
 * doubles. See rows.cl and math/lanes.cl.
 *
 * The walk counts vectors of rows. A work-item takes `rows` of those in turn, and `lanes` is the
 * count of rows on the axis that they lie along.
 *
 * KEPT  the most elements of a row, if a costly term is kept from its fold until the results; or 0
 */

#define KEPT_LANES (KEPT ? kept + i : 0)
#define EACH_STEP _Pragma("unroll 1") for (long i = 0; i < job.length; i++)

/* Rows seldom lie side by side, so a whole vector is gathered with no loop. */
#define READ_ACROSS(slot, type, name)                                                              \
  MANY(type) name##_lanes;                                                                         \
  {                                                                                                \
    global const type *first = name + places[slot] + i * job.steps[slot];                          \
    if (count == LANES && apart[slot] > 1) {                                                       \
      name##_lanes = (MANY(type))(JOIN(EVERY_, LANES)(first, apart[slot]));                        \
    } else {                                                                                       \
      READ_RUN(run, type, first, apart[slot], count)                                               \
      name##_lanes = run;                                                                          \
    }                                                                                              \
  }
#define EVERY_4(first, step) (first)[0], (first)[step], (first)[2 * (step)], (first)[3 * (step)]
#define EVERY_8(first, step) EVERY_4(first, step), EVERY_4((first) + 4 * (step), step)
#define EVERY_16(first, step) EVERY_8(first, step), EVERY_8((first) + 8 * (step), step)

#define SUMMED(number, outcome, has_squares, ddof)                                                 \
  {                                                                                                \
    union {                                                                                        \
      MANY(double) all;                                                                            \
      double lane[LANES];                                                                          \
    } sums = {0}, squares = {0};                                                                   \
    EACH_STEP {                                                                                    \
      EACH_ARRAY(READ_ACROSS)                                                                      \
      const MANY(double) terms = CONVERTED(TERM_LANES(number, OPERAND_LANES, KEPT_LANES), double); \
      sums.all += terms, squares.all += terms * terms;                                             \
    }                                                                                              \
    UNROLLED(lane, LANES)                                                                          \
      sums.lane[lane] = outcome(sums.lane[lane], squares.lane[lane], job.length,                   \
                                job.length > ddof ? job.length - ddof : 0);                        \
    held[number] = sums.all;                                                                       \
  }

#define EXTREME(number, type, merge, start)                                                        \
  {                                                                                                \
    MANY(type) best = start;                                                                       \
    EACH_STEP {                                                                                    \
      EACH_ARRAY(READ_ACROSS)                                                                      \
      const MANY(type) terms = TERM_LANES(number, OPERAND_LANES, KEPT_LANES);                      \
      best = merge(best, terms);                                                                   \
    }                                                                                              \
    held[number] = CONVERTED(best, double);                                                        \
  }

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  const UINDEX first_vector = (UINDEX)ITEM_NUMBER * job.rows;
  MANY(float) kept[KEPT + 1];
  long apart[ARRAYS];
  UNROLLED(slot, ARRAYS)
    apart[slot] = job.apart[slot];
  for (UINDEX at = first_vector; at < min(first_vector + job.rows, (UINDEX)job.walk.count); at++) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    const long before = (at - QUOTIENT(at, job.walk, 0) * job.walk.extent[0]) * LANES;
    const long count = min(job.lanes - before, (long)LANES);
    MANY(double) held[FOLDS] = {0};
    STAGES
    EACH_STEP {
      EACH_ARRAY(READ_ACROSS)
      const MANY(STORED) made = PACKED_LANES(OPERAND_LANES, KEPT_LANES);
      WRITE_RUN(made, STORED, results + places[0] + i * job.steps[0], apart[0], count)
    }
  }
}
