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
 * MEAN     1 to divide by the length */

#define SUM 0
#define PRODUCT 1
#define LEAST 2
#define GREATEST 3

typedef struct {
  TOTAL value;
  INDEX place;
} Total;

#define NOWHERE ((INDEX)-1)
#define NOTHING ((Total){FOLD == PRODUCT, NOWHERE})

/* Whether a, which comes later, takes the place of b. */
#define BEATS(a, b) ((FOLD == LEAST ? (a) < (b) : (a) > (b)) || ((a) != (a) && (b) == (b)))

INLINE Total fold(Total a, Total b) {
  if (FOLD == SUM || FOLD == PRODUCT)
    return (Total){FOLD == SUM ? a.value + b.value : a.value * b.value, 0};
  const Total early = a.place < b.place ? a : b, late = a.place < b.place ? b : a;
  return late.place != NOWHERE && BEATS(late.value, early.value) ? late : early;
}

/* The first of a team gets the answer. */
INLINE Total fold_team(Total own, local Total *shared) {
#if TEAM > 1
  for (int others = TEAM / 2; others > 0; others /= 2) {
    shared[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    own = fold(own, shared[get_local_id(0) ^ others]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#endif
  return own;
}

#define FINISHED(total)                                                                            \
  (PLACES ? (OUTPUT)(total.place + 1) : (OUTPUT)(MEAN ? total.value / length : total.value))

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
NAME(global OUTPUT *results, global TOTAL *totals, global long *places, ulong rows, ulong length,
     uint parts, ulong span, long16 extents OPERANDS) {
  local Total shared[TEAM];
  const INDEX team = get_global_id(0) / TEAM, member = get_global_id(0) % TEAM;
  const INDEX row = team % (INDEX)rows, part = team / (INDEX)rows;
  const INDEX end = part < parts ? min((INDEX)length, (part + 1) * (INDEX)span) : 0;

  Total lanes[LANES];
  EACH_LANE lanes[lane] = NOTHING;
  INDEX step = part * (INDEX)span + member * LANES;
#define FOLD_STEP(lanes_left)                                                                      \
  const INDEX at = row * (INDEX)length + step;                                                     \
  const int valid = lanes_left;                                                                    \
  LOADS                                                                                            \
  EACH_LANE if (lane < valid) {                                                                    \
    const Total next = {lunacl_expression(VALUES), step + lane};                                   \
    if (FOLD == SUM || FOLD == PRODUCT)                                                            \
      lanes[lane] = fold(lanes[lane], next);                                                       \
    else if (lanes[lane].place == NOWHERE || BEATS(next.value, lanes[lane].value))                 \
      lanes[lane] = next;                                                                          \
  }
  enum { STEPS_IN_FLIGHT = UNROLL };
#pragma unroll STEPS_IN_FLIGHT
  for (; step + LANES <= end; step += TEAM * LANES) {
    FOLD_STEP(LANES)
  }
  if (step < end) {
    FOLD_STEP(end - step)
  }

  Total own = NOTHING;
  EACH_LANE own = fold(own, lanes[lane]);
  own = fold_team(own, shared);
  if (member == 0 && part < parts && parts == 1)
    results[row] = FINISHED(own);
  else if (member == 0 && part < parts)
    totals[row * parts + part] = own.value, places[row * parts + part] = own.place;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
JOIN(NAME, _parts)(global OUTPUT *results, global const TOTAL *totals, global const long *places,
                   ulong rows, ulong length, uint parts) {
  local Total shared[TEAM];
  const size_t row = get_global_id(0) / TEAM, member = get_global_id(0) % TEAM;
  Total own = NOTHING;
  for (uint part = member; row < rows && part < parts; part += TEAM)
    own = fold(own, (Total){totals[row * parts + part], places[row * parts + part]});
  own = fold_team(own, shared);
  if (member == 0 && row < rows)
    results[row] = FINISHED(own);
}
