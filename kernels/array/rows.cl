/* What the kernels share that compute a formula whose terms include folds of each row, such as a
 * softmax. See walk.cl and total.cl.
 *
 * `walk` goes over the rows, and `steps` along one. A team of work-items shares a row.
 *
 * FOLDS   how many there are; `held` has their values
 * STAGES  a SUMMED or an EXTREME for each, whose terms are TERM(number, GET). A kernel defines
 * those. */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX team, rows, length, lanes, steps[ARRAYS]; /* a team takes `rows` rows in turn */
#if ACROSS
  INDEX apart[ARRAYS]; /* from one row to the next */
#endif
  Walk walk;
} Job;

/* So many members merge a team's values, and all then merge theirs. */
#define RADIX 16

/* Leaves in lane 0 of every member what `merge` makes of all the lanes of the team. */
#if GROUP == 1
#define AGREE(type, lanes, merge)                                                                  \
  EACH_LANE(1)                                                                                     \
    lanes[0] = merge(lanes[0], lanes[lane]);
#else
#define AGREE(type, lanes, merge)                                                                  \
  {                                                                                                \
    local type *values = (local type *)shared;                                                     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    values[own] = lanes[0];                                                                        \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    for (int apart = RADIX; member < RADIX && apart < job.team; apart += RADIX)                    \
      values[own] = merge(values[own], values[own + apart]);                                       \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    lanes[0] = values[own - member];                                                               \
    for (int other = 1; other < min((int)job.team, RADIX); other++)                                \
      lanes[0] = merge(lanes[0], values[own - member + other]);                                    \
  }
#endif

#define SUM(a, b) plus(a, b, false)
#define SUM_OF_SQUARES(a, b) plus(a, b, true)

/* NaN wins. */
#define LEAST(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define GREATEST(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

/* Ends a SUMMED, from its `sums` and `sums_of_squares`. */
#define CONCLUDE(number, outcome, has_squares, ddof)                                               \
  AGREE(Total, sums, SUM)                                                                          \
  if (has_squares) {                                                                               \
    AGREE(Total, sums_of_squares, SUM_OF_SQUARES)                                                  \
  }                                                                                                \
  held[number] =                                                                                   \
      outcome(sums[0], sums_of_squares[0], job.length, job.length > ddof ? job.length - ddof : 0);
