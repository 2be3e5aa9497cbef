/* One result for each row of `length` elements. See operands.cl.
 *
 * A row is cut into `parts`, and a team of work-items folds each. If there are several parts, a
 * second launch folds what the first left in `totals` and `places`. The order is fixed by the
 * sizes, so the same input gives the same bits.
 *
 * GROUP    work-items a group
 * TEAM     GROUP, or 1 where neighbouring work-items do better with neighbouring rows
 * FOLD     SUM, PRODUCT, LEAST or GREATEST; the last two let NaN win
 * TOTAL    the type to fold in
 * OUTPUT   the type of the results
 * PLACES   1 if the result is where the first of the least or greatest is, from 1
 * UNROLL   steps that a work-item has in flight
 * NAME     of the first kernel
 * MEAN     1 to divide by the length
 * CARRIES  1 to keep what each addition rounds away, for sums of floats that have no doubles */

#define SUM 0
#define PRODUCT 1
#define LEAST 2
#define GREATEST 3

/* Mesa miscompiles a struct that is passed or returned by value, so these go by pointer. */
typedef struct {
  TOTAL value, carry;
  INDEX place;
} Total;

#define NOWHERE ((INDEX)-1)

INLINE void start(Total *total) {
  total->value = FOLD == PRODUCT;
  total->carry = 0;
  total->place = NOWHERE;
}

/* Whether a, which comes later, takes the place of b. */
#define BEATS(a, b) ((FOLD == LEAST ? (a) < (b) : (a) > (b)) || ((a) != (a) && (b) == (b)))

/* `is_later` is true if the value is known to come after all that the total has. */
INLINE void fold(Total *total, TOTAL value, INDEX place, bool is_later) {
#if CARRIES
  const TOTAL addend = value + total->carry, sum = total->value + addend;
  total->carry = isfinite(sum) ? addend - (sum - total->value) : 0;
  total->value = sum;
#elif FOLD == SUM
  total->value += value;
#elif FOLD == PRODUCT
  total->value *= value;
#else
  const TOTAL held = total->value;
  const bool wins = is_later || place > total->place ? BEATS(value, held) : !BEATS(held, value);
  if (total->place == NOWHERE || (wins && (is_later || place != NOWHERE))) {
    total->value = value;
    total->place = place;
  }
#endif
}

/* The first of a team gets the answer. */
INLINE void fold_team(Total *own, local TOTAL *values, local INDEX *places) {
#if TEAM > 1
  const uint member = get_local_id(0);
  for (uint others = TEAM / 2; others > 0; others /= 2) {
    values[member] = own->value;
    if (FOLD >= LEAST)
      places[member] = own->place;
    barrier(CLK_LOCAL_MEM_FENCE);
    fold(own, values[member ^ others], FOLD >= LEAST ? places[member ^ others] : 0, false);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#endif
}

#define FINISHED(total)                                                                            \
  (PLACES ? (OUTPUT)(total.place + 1) : (OUTPUT)(MEAN ? total.value / length : total.value))

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
NAME(global OUTPUT *results, global TOTAL *totals, global long *places, ulong rows, ulong length,
     uint parts, ulong span, long16 extents OPERANDS) {
  local TOTAL team_values[TEAM];
  local INDEX team_places[TEAM];
  const INDEX team = get_global_id(0) / TEAM, member = get_global_id(0) % TEAM;
  const INDEX row = team % (INDEX)rows, part = team / (INDEX)rows;
  const INDEX end = part < parts ? min((INDEX)length, (part + 1) * (INDEX)span) : 0;

  Total lanes[LANES];
  EACH_LANE start(&lanes[lane]);
  INDEX step = part * (INDEX)span + member * LANES;
#define FOLD_STEP(lanes_left)                                                                      \
  const INDEX at = row * (INDEX)length + step;                                                     \
  const int valid = lanes_left;                                                                    \
  LOADS                                                                                            \
  EACH_LANE if (lane < valid) fold(&lanes[lane], lunacl_expression(VALUES), step + lane, true);
  enum { STEPS_IN_FLIGHT = UNROLL };
#pragma unroll STEPS_IN_FLIGHT
  for (; step + LANES <= end; step += TEAM * LANES) {
    FOLD_STEP(LANES)
  }
  if (step < end) {
    FOLD_STEP(end - step)
  }

  Total own;
  start(&own);
  EACH_LANE fold(&own, lanes[lane].value, lanes[lane].place, false);
  fold_team(&own, team_values, team_places);
  if (member == 0 && part < parts && parts == 1)
    results[row] = FINISHED(own);
  else if (member == 0 && part < parts)
    totals[row * parts + part] = own.value, places[row * parts + part] = own.place;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
JOIN(NAME, _parts)(global OUTPUT *results, global const TOTAL *totals, global const long *places,
                   ulong rows, ulong length, uint parts) {
  local TOTAL team_values[TEAM];
  local INDEX team_places[TEAM];
  const size_t row = get_global_id(0) / TEAM, member = get_global_id(0) % TEAM;
  Total own;
  start(&own);
  for (uint part = member; row < rows && part < parts; part += TEAM)
    fold(&own, totals[row * parts + part], places[row * parts + part], false);
  fold_team(&own, team_values, team_places);
  if (member == 0 && row < rows)
    results[row] = FINISHED(own);
}
