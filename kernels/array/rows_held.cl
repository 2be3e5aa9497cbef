/* The kernel for rows that a GPU's team can hold in its registers, and so reads once. See rows.cl.
 *
 * A work-item has ITEMS vectors, a team apart. Past the row's end it loads its first again, or
 * with one item the row's first.
 *
 * LANES, SPLATS, ITEMS
 * TEAM   its work-items: a power of two
 * EARLY  has bit `slot` set if a fold needs that operand. The others are loaded after the folds. */

/* Within a sub-group first, and then among those of the team. See common/shuffles.cl. */
#if SHUFFLES
#undef AGREE
#define AGREE(type, lanes, merge)                                                                  \
  UNROLLED(step, 6)                                                                                \
    if (1u << step < min((uint)TEAM, SUB_GROUP)) {                                                 \
      TRADE(type, other, lanes[0], 1u << step)                                                     \
      lanes[0] = merge(lanes[0], other);                                                           \
    }                                                                                              \
  if (TEAM > SUB_GROUP) {                                                                          \
    local type *values = (local type *)shared;                                                     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    if (own % SUB_GROUP == 0)                                                                      \
      values[own / SUB_GROUP] = lanes[0];                                                          \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    lanes[0] = values[(own - member) / SUB_GROUP];                                                 \
    for (uint other = 1; other < TEAM / SUB_GROUP; other++)                                        \
      lanes[0] = merge(lanes[0], values[(own - member) / SUB_GROUP + other]);                      \
  }
#endif

#define HELD(slot, name) name##_held[item].lane[lane]
#define IS_THERE(item) (member + (item)*TEAM < job.length / LANES)
#define VECTOR_AT(item) (IS_THERE(item) ? member + (item)*TEAM : ITEMS > 1 ? member : 0)
#define PLACE_OF(slot, item)                                                                       \
  (places[slot] + VECTOR_AT(item) * (LANES == 1 ? job.steps[slot] : SPLATS >> slot & 1 ? 0 : LANES))

#define SUMMED(number, outcome, has_squares, ddof)                                                 \
  {                                                                                                \
    Total sums[] = {total_of(0)}, sums_of_squares[] = {total_of(0)};                               \
    UNROLLED(item, ITEMS) {                                                                        \
      Total sum, squares;                                                                          \
      UNROLLED(lane, LANES) {                                                                      \
        const Total term = total_of(TERM(number, HELD));                                           \
        sum = lane > 0 ? SUM(sum, term) : term;                                                    \
        squares = lane > 0 ? SUM_OF_SQUARES(squares, square_of(term)) : square_of(term);           \
      }                                                                                            \
      sums[0] = SUM(sums[0], IS_THERE(item) ? sum : total_of(0));                                  \
      sums_of_squares[0] =                                                                         \
          SUM_OF_SQUARES(sums_of_squares[0], IS_THERE(item) ? squares : total_of(0));              \
    }                                                                                              \
    CONCLUDE(number, outcome, has_squares, ddof)                                                   \
  }

#define EXTREME(number, type, merge, start)                                                        \
  {                                                                                                \
    type best[] = {start};                                                                         \
    UNROLLED(item, ITEMS)                                                                          \
      UNROLLED(lane, LANES) {                                                                      \
        const type term = TERM(number, HELD);                                                      \
        best[0] = merge(best[0], term);                                                            \
      }                                                                                            \
    AGREE(type, best, merge)                                                                       \
    held[number] = best[0];                                                                        \
  }

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  local Total shared[GROUP];
  const int own = get_local_id(0), member = own & (TEAM - 1);
  const UINDEX row = ITEM_NUMBER / TEAM;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.walk, min(row, (UINDEX)job.walk.count - 1), places)

#define LOAD_IF(is_wanted, slot, type, name)                                                       \
  UNROLLED(item, is_wanted ? ITEMS : 0) {                                                          \
    LOAD_LANES(name##_held[item], slot, type, name + PLACE_OF(slot, item))                         \
  }
#define LOAD_EARLY(slot, type, name)                                                               \
  LANES_OF(type) name##_held[ITEMS] = {0};                                                         \
  LOAD_IF(EARLY >> slot & 1, slot, type, name)
#define LOAD_LATE(slot, type, name) LOAD_IF(~EARLY >> slot & 1, slot, type, name)
  EACH_ARRAY(LOAD_EARLY)
  REAL held[FOLDS] = {0};
  STAGES
  if (row >= job.walk.count)
    return;
  EACH_ARRAY(LOAD_LATE)
  UNROLLED(item, ITEMS) {
    LANES_OF(STORED) made;
    UNROLLED(lane, LANES)
      made.lane[lane] = PACKED(VALUE(HELD));
    if (IS_THERE(item))
      STORE_LANES(made, PLACE_OF(0, item))
  }
}
