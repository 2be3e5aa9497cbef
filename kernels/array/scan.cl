/* Running sums of a formula's values. See walk.cl, and fold_teams.cl for teams and parts.
 *
 * If a row has several parts, a first launch leaves the sum of each in `partials`. In each round a
 * work-item takes ITEMS neighbouring terms.
 *
 * USE    what becomes of a sum. SUMS stores it. The other two count the true elements of a mask:
 *        SELECT packs the elements of `results` there into `packed`, and PLACE unpacks them.
 * TOTAL  the type to add in
 * ITEMS
 * NAME   of the kernel */

#define SUMS 0
#define SELECT 1
#define PLACE 2

typedef struct {
  INDEX parts, span, sums_parts; /* the last is 1 in that first launch */
  INDEX team, width, teams_lead;
  Walk kept, along;
#if USE != SUMS
  Walk packed;
#endif
} Job;

/* Gives `before` the sum of `own` over a team's earlier members, and `all` that over all. */
#if GROUP == 1
#define SCAN_TEAM(own, before, all) const TOTAL before = 0, all = own;
#else
#define SCAN_TEAM(own, before, all)                                                                \
  for (uint apart = 1; apart < 2 * team; apart *= 2) {                                             \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    shared[id] = own;                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    own += member >= apart && is_active ? shared[id - apart * pitch] : 0;                          \
  }                                                                                                \
  const TOTAL before = member > 0 && is_active ? shared[id - pitch] : 0;                           \
  const TOTAL all = is_active ? shared[id + (team - 1 - member) * pitch] : 0;
#endif

KERNEL NAME(Job job, ARRAY(STORED, results), ARRAY(STORED, packed),
            ARRAY(TOTAL, partials) OPERANDS) {
  results += results_first, packed += packed_first;
  EACH_ARRAY(MOVE_TO_FIRST)
  local TOTAL shared[GROUP];
  const uint id = get_local_id(0), team = job.team, width = job.width;
  const uint member = job.teams_lead ? id % team : id / width, pitch = job.teams_lead ? 1 : width;
  const UINDEX blocks = CEIL_DIV((UINDEX)job.kept.count, width);
  const UINDEX part = (UINDEX)get_group_id(0) / blocks;
  const UINDEX unit =
      ((UINDEX)get_group_id(0) - part * blocks) * width + (job.teams_lead ? id / team : id % width);
  const bool is_active = id < team * width && unit < job.kept.count;
  INDEX row[ARRAYS] = {0};
  LOCATE(job.kept, is_active ? unit : 0, row)

  const UINDEX start = part * job.span, end = min((UINDEX)job.along.count, start + job.span);
  TOTAL earlier = 0;
  for (UINDEX i = member; is_active && i < (job.sums_parts ? end - start : part); i += team) {
    INDEX places[ARRAYS];
    UNROLLED(slot, ARRAYS)
      places[slot] = row[slot];
    if (job.sums_parts)
      LOCATE(job.along, start + i, places)
    earlier += job.sums_parts ? (TOTAL)VALUE(AT_PLACES) : partials[i * job.kept.count + unit];
  }
  SCAN_TEAM(earlier, unused, opening)
  if (job.sums_parts && is_active && member == 0)
    partials[part * job.kept.count + unit] = opening;

  TOTAL carried = opening;
  for (UINDEX round = start; !job.sums_parts && round < end; round += team * ITEMS) {
    const UINDEX first = round + member * ITEMS;
#define EACH_ITEM(item)                                                                            \
  UNROLLED(item, ITEMS)                                                                            \
    if (is_active && first + item < end)
    TOTAL terms[ITEMS], own = 0;
    INDEX targets[ITEMS];
    EACH_ITEM(item) {
      INDEX places[ARRAYS];
      UNROLLED(slot, ARRAYS)
        places[slot] = row[slot];
      LOCATE(job.along, first + item, places)
      terms[item] = VALUE(AT_PLACES), targets[item] = places[0];
    }
    EACH_ITEM(item)
      own += terms[item];
    SCAN_TEAM(own, before, all)
    TOTAL sum = carried + before;
    carried += all;
    EACH_ITEM(item) {
      sum += terms[item];
#if USE == SUMS
      results[targets[item]] = PACKED(sum);
#else
      if (terms[item] && sum <= job.packed.count) {
        INDEX places[ARRAYS] = {0};
        LOCATE(job.packed, sum - 1, places)
        if (USE == SELECT)
          packed[places[0]] = results[targets[item]];
        else
          results[targets[item]] = packed[places[0]];
      }
#endif
    }
  }
}
