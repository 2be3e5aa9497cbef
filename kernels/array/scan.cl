/* Running sums of a formula's values. See walk.cl and total.cl, and fold_teams.cl for teams and
 * parts.
 *
 * If a row has several parts, a first launch leaves the sum of each in `partials`. In each round a
 * work-item takes ITEMS neighbouring terms.
 *
 * USE    what becomes of a sum. SUMS stores it. The others count the true elements of a mask:
 *        SELECT packs the elements of `results` there into `packed`, and PLACE unpacks them.
 *        NUMBER packs their numbers, from 0.
 * ITEMS
 * NAME   of the kernel */

#define SUMS 0
#define SELECT 1
#define PLACE 2
#define NUMBER 3

typedef struct {
  FIRST(results)
  FIRST(packed)
  FIRST(partials)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX parts, span, sums_parts; /* the last is 1 in that first launch */
  INDEX team, teams_lead;        /* a team is a power of two */
  Walk kept, along;
  Walk packed;
} Job;

/* How many sums a work-item adds up by itself. A team has at most its square. */
#define RADIX 16

/* Gives `before` the sum of `own` over a team's earlier members, and `all` that over all. */
#if GROUP == 1
#define SCAN_TEAM(own, before, all) const Total before = total_of(0), all = own;
#else
#define SCAN_TEAM(own, before, all)                                                                \
  shared[PADDED(member)] = own;                                                                    \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  if (member * RADIX < team) {                                                                     \
    Total sum = total_of(0);                                                                       \
    for (uint i = member * RADIX; i < min(team, (member + 1) * RADIX); i++) {                      \
      const Total term = shared[PADDED(i)];                                                        \
      shared[PADDED(i)] = sum, ADD(sum, term);                                                     \
    }                                                                                              \
    stretches[member * width + column] = sum;                                                      \
  }                                                                                                \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  Total before = total_of(0), all = total_of(0);                                                   \
  for (uint i = 0; i * RADIX < team; i++) {                                                        \
    before = i == member / RADIX ? all : before;                                                   \
    ADD(all, stretches[i * width + column]);                                                       \
  }                                                                                                \
  ADD(before, shared[PADDED(member)]);
#define PADDED(i) (((i) + (i) / RADIX) * width + column)
#endif

KERNEL NAME(Job job, global STORED *results, global STORED *packed, global Total *partials,
            ulong packed_count OPERANDS) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(partials)
  MOVE_TO_FIRST(packed)
  EACH_ARRAY(MOVE_OPERAND)
#if GROUP > 1
  local Total shared[GROUP + GROUP / RADIX], stretches[GROUP];
#endif
  const uint id = get_local_id(0), team = job.team, width = GROUP / team;
  const uint member = job.teams_lead ? id % team : id / width;
  const uint column = job.teams_lead ? id / team : id % width;
  const UINDEX blocks = CEIL_DIV((UINDEX)job.kept.count, width);
  const UINDEX part = (UINDEX)GROUP_NUMBER / blocks;
  const UINDEX unit = ((UINDEX)GROUP_NUMBER - part * blocks) * width + column;
  const bool is_active = unit < job.kept.count;
  INDEX row[ARRAYS] = {0};
  LOCATE(job.kept, is_active ? unit : 0, row)
  const UINDEX start = part * job.span, end = min((UINDEX)job.along.count, start + job.span);

  /* Loads the terms whose numbers are `apart` from `first` on. */
#define LOAD_TERMS(first, apart)                                                                   \
  TOTAL terms[ITEMS];                                                                              \
  INDEX item_places[ITEMS][ARRAYS] = {{0}};                                                        \
  LOCATE_EACH(job.along, item, ITEMS, min(first + item * apart, end - 1), item_places)             \
  UNROLLED(item, ITEMS) {                                                                          \
    const TOTAL term = VALUE(OF_ITEM);                                                             \
    terms[item] = first + item * apart < end ? term : 0;                                           \
  }
#define OF_ITEM(slot, name) name[row[slot] + item_places[item][slot]]

  Total earlier = total_of(0);
  for (UINDEX first = start + member; job.sums_parts && first < end; first += team * ITEMS) {
    LOAD_TERMS(first, team)
    UNROLLED(item, ITEMS)
      ADD(earlier, total_of(terms[item]));
  }
  for (UINDEX i = member; !job.sums_parts && is_active && i < part; i += team)
    ADD(earlier, partials[i * job.kept.count + unit]);
  SCAN_TEAM(earlier, unused, opening)
  if (job.sums_parts && is_active && member == 0)
    partials[part * job.kept.count + unit] = opening;
  barrier(CLK_LOCAL_MEM_FENCE); /* without it, PoCL 7 miscompiles the loop and writes astray */

  Total carried = opening;
  for (UINDEX round = start; !job.sums_parts && round < end; round += team * ITEMS) {
    const UINDEX first = round + member * ITEMS;
    LOAD_TERMS(first, 1)
    Total own = total_of(0);
    UNROLLED(item, ITEMS)
      ADD(own, total_of(terms[item]));
    SCAN_TEAM(own, before, all)
    Total sum = plus(carried, before, false);
    ADD(carried, all);
    UNROLLED(item, ITEMS) {
      if (!is_active || first + item >= end)
        continue;
      ADD(sum, total_of(terms[item]));
#if USE == SUMS
      OF_ITEM(0, results) = PACKED(VALUE_OF(sum));
#else
      if (terms[item] && sum <= packed_count) {
        INDEX places[ARRAYS] = {0};
        LOCATE(job.packed, sum - 1, places)
        if (USE == SELECT)
          packed[places[0]] = OF_ITEM(0, results);
        else if (USE == NUMBER)
          packed[places[0]] = first + item;
        else
          OF_ITEM(0, results) = packed[places[0]];
      }
#endif
    }
  }
}
