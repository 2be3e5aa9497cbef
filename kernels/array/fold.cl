/* What fold_teams.cl and fold_runs.cl share. They fold a formula's values. See walk.cl.
 *
 * `kept` walks the results, and `along` the terms of each. One of the two counts vectors, whose
 * lanes are `steps` apart. Long rows are cut into `parts`, and a second launch merges what the
 * first left in `partials`. The order is fixed by the sizes, so the same input gives the same bits.
 *
 * FOLD     SUM, PRODUCT, LEAST or GREATEST; the last two let NaN win
 * TOTAL    the type to fold in
 * START    the total of no terms
 * PLACES   1 if the result is where the first of the least or greatest is, from 1
 * CARRIES  1 to keep what each addition rounds away, for sums of floats that have no doubles
 * SQUARES  1 to sum the squares of the terms too
 * OUTCOME  what a row comes to, from its `total`, `squares`, `length` and `divisor`
 * NAME     of the kernel */

#define SUM 0
#define PRODUCT 1
#define LEAST 2
#define GREATEST 3

typedef struct {
  FIRST(results)
  FIRST(partials)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX across;       /* whether the lanes are neighbouring results, and not neighbouring terms */
  INDEX lanes, inner; /* of a vector, and the elements on the axis that it lies along */
  INDEX length, divisor;
  INDEX parts, span; /* `span` steps of `along` make a part */
  INDEX merged;      /* in the second launch, how many parts the first had; else 0 */
  INDEX blocks;      /* work-groups for each part */
  INDEX team, width, teams_lead, reciprocal; /* of the team if teams lead, else of the width */
  INDEX steps[ARRAYS];
  Walk kept, along;
} Job;

#define FOLD_PARAMETERS Job job, global STORED *results, global ulong *partials OPERANDS

#define VARIANCE (fdim(squares, total * total / length) / divisor)

#define NOWHERE ((UINDEX)-1)

/* Running totals, of which a build uses only what its fold needs. */
#define TOTALS(space, name, count)                                                                 \
  space TOTAL name##_value[count], name##_squares[count];                                          \
  space UINDEX name##_place[count];

#define OWN_TOTALS(count)                                                                          \
  TOTALS(, own, count)                                                                             \
  TOTAL own_carry[count], own_squares_carry[count];

#define BEGIN(i)                                                                                   \
  own_value[i] = START, own_squares[i] = own_carry[i] = own_squares_carry[i] = 0,                  \
  own_place[i] = NOWHERE

INLINE void add(TOTAL *sum, TOTAL *carry, TOTAL term) {
  const TOTAL before = *sum;
  if (CARRIES)
    term += *carry;
  *sum += term;
#if CARRIES
  *carry = isfinite(*sum) ? term - (*sum - before) : 0;
#endif
}

#define BEATS(a, b) ((FOLD == LEAST ? (a) < (b) : (a) > (b)) | (((a) != (a)) & ((b) == (b))))

/* Takes in another total. `is_later` is true if that surely comes after all that total i has. */
#define MERGE(i, value, squares, place, is_later)                                                  \
  {                                                                                                \
    const TOTAL other = value, held = own_value[i];                                                \
    if (FOLD == SUM) {                                                                             \
      add(&own_value[i], &own_carry[i], other);                                                    \
      if (SQUARES)                                                                                 \
        add(&own_squares[i], &own_squares_carry[i], squares);                                      \
    } else if (FOLD == PRODUCT) {                                                                  \
      own_value[i] = held * other;                                                                 \
    } else if (!PLACES) {                                                                          \
      own_value[i] = BEATS(other, held) ? other : held;                                            \
    } else {                                                                                       \
      const UINDEX where = place;                                                                  \
      const bool wins = is_later               ? BEATS(other, held) | (own_place[i] == NOWHERE)    \
                        : where > own_place[i] ? BEATS(other, held)                                \
                                               : !BEATS(held, other);                              \
      own_value[i] = wins ? other : held;                                                          \
      own_place[i] = wins ? where : own_place[i];                                                  \
    }                                                                                              \
  }

#define ADD_TERM(i, term, place) MERGE(i, (TOTAL)(term), other *other, place, true)
#define MERGE_FROM(i, name, j) MERGE(i, name##_value[j], name##_squares[j], name##_place[j], false)

#define SET_FROM_OWN(name, j, i)                                                                   \
  {                                                                                                \
    name##_value[j] = own_value[i];                                                                \
    if (SQUARES)                                                                                   \
      name##_squares[j] = own_squares[i];                                                          \
    if (PLACES)                                                                                    \
      name##_place[j] = own_place[i];                                                              \
  }

/* Each is [part][vector of results][lane], and takes 8 bytes for an entry whatever its type is. */
#define FIND_PARTIALS                                                                              \
  const UINDEX result_lanes = job.across ? job.lanes : 1,                                          \
               part_size = job.kept.count * result_lanes;                                          \
  global TOTAL *partial_value = (global TOTAL *)partials;                                          \
  global TOTAL *partial_squares =                                                                  \
      (global TOTAL *)(partials + part_size * max(job.parts, job.merged));                         \
  global UINDEX *partial_place = (global UINDEX *)partial_squares;

#define SET_TO_OUTCOME(result, i)                                                                  \
  {                                                                                                \
    const TOTAL total = own_value[i], squares = own_squares[i], length = job.length,               \
                divisor = job.divisor;                                                             \
    result = PACKED(OUTCOME);                                                                      \
  }

/* Stores total i, which is a lane of the vector of results at `place`, number `unit`. */
#define FINISH(i, lane, place, unit, part)                                                         \
  if (job.parts > 1)                                                                               \
    SET_FROM_OWN(partial, part *part_size + (unit)*result_lanes + lane, i)                         \
  else if (PLACES)                                                                                 \
    results[place + lane * job.steps[0]] = own_place[i] + 1;                                       \
  else                                                                                             \
    SET_TO_OUTCOME(results[place + lane * job.steps[0]], i)
