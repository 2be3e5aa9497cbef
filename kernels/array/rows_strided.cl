/* The kernel for rows of any length and step. See rows.cl.
 *
 * A team reads a row once for each fold and once for the results: all but the first time from the
 * cache.
 *
 * MOST_LANES  totals that a work-item keeps side by side, of which a CPU's compiler makes vectors
 */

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
      CONCLUDE(number, outcome, has_squares, ddof)                                                 \
  }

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
