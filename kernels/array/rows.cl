/* A formula whose terms include folds of each row, such as a softmax. See walk.cl and total.cl.
 *
 * `walk` goes over the rows, and `steps` along one. A team of work-items shares a row, and reads it
 * once for each fold and once for the results: all but the first time from the cache.
 *
 * FOLDS       how many there are; `held` has their values
 * STAGES      a SUMMED or an EXTREME for each, whose terms are TERM(number, GET)
 * MOST_LANES  totals that a work-item keeps side by side, of which a CPU's compiler makes vectors
 */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX team, rows, length, lanes, steps[ARRAYS]; /* a team takes `rows` rows in turn */
  Walk walk;
} Job;

#define IN_ROW(slot, name) (name + places[slot])[i * job.steps[slot]]

#if MOST_LANES == 1
#define EACH_ELEMENT(statement)                                                                    \
  _Pragma("unroll 4") for (INDEX i = member, lane = 0; i < length; i += job.team) statement;
#define EACH_LANE(first) for (int lane = first; lane < 1; lane++)
#else
#define EACH_ELEMENT(statement)                                                                    \
  for (long start = 0; start < length; start += job.lanes) {                                       \
    const long count = min((long)job.lanes, length - start);                                       \
    _Pragma("unroll 1") for (long lane = 0; lane < count; lane++) {                                \
      const long i = start + lane;                                                                 \
      statement;                                                                                   \
    }                                                                                              \
  }
#define EACH_LANE(first) _Pragma("unroll 1") for (long lane = first; lane < job.lanes; lane++)
#endif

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

#define SUMMED(number, outcome, has_squares, ddof)                                                 \
  {                                                                                                \
    Total sums[MOST_LANES], sums_of_squares[MOST_LANES];                                           \
    EACH_LANE(0)                                                                                   \
      sums[lane] = sums_of_squares[lane] = total_of(0);                                            \
    EACH_ELEMENT({                                                                                 \
      const Total term = total_of(TERM(number, IN_ROW));                                           \
      sums[lane] = SUM(sums[lane], term);                                                          \
      if (has_squares)                                                                             \
        sums_of_squares[lane] = SUM_OF_SQUARES(sums_of_squares[lane], square_of(term));            \
    })                                                                                             \
      AGREE(Total, sums, SUM)                                                                      \
    if (has_squares) {                                                                             \
      AGREE(Total, sums_of_squares, SUM_OF_SQUARES)                                                \
    }                                                                                              \
    held[number] = outcome(sums[0], sums_of_squares[0], job.length,                                \
                           job.length > ddof ? job.length - ddof : 0);                             \
  }

/* NaN wins. */
#define LEAST(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
#define GREATEST(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))

#define EXTREME(number, type, merge, start)                                                        \
  {                                                                                                \
    type best[MOST_LANES];                                                                         \
    EACH_LANE(0)                                                                                   \
      best[lane] = start;                                                                          \
    EACH_ELEMENT({                                                                                 \
      const type term = TERM(number, IN_ROW);                                                      \
      best[lane] = merge(best[lane], term);                                                        \
    })                                                                                             \
      AGREE(type, best, merge)                                                                     \
    held[number] = best[0];                                                                        \
  }

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
#if GROUP > 1
  local Total shared[GROUP];
#endif
  const int own = get_local_id(0), member = own & (job.team - 1);
  for (INDEX turn = 0; turn < (GROUP == 1 ? job.rows : 1); turn++) {
    const UINDEX row = ITEM_NUMBER / job.team * job.rows + turn;
    const INDEX length = row < job.walk.count ? job.length : 0;
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, min(row, (UINDEX)job.walk.count - 1), places)
    REAL held[FOLDS] = {0};
    STAGES
#if MOST_LANES == 1
    EACH_ELEMENT(IN_ROW(0, results) = PACKED(VALUE(IN_ROW)))
#else
#pragma unroll 1
    for (long i = 0; i < length; i++)
      IN_ROW(0, results) = PACKED(VALUE(IN_ROW));
#endif
  }
}
