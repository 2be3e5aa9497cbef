/* exp(x) over its sum along each row, with the row's greatest taken off first. See walk.cl.
 *
 * `walk` goes over the rows, and `steps` along one. A team of work-items shares a row, and reads it
 * three times: the last two come from the cache.
 *
 * REAL  float or double */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX team, rows, length, steps[ARRAYS]; /* a team takes `rows` rows in turn */
  Walk walk;
} Job;

#define IN_ROW(slot, name) name[places[slot] + i * job.steps[slot]]
#define EACH_ELEMENT _Pragma("unroll 4") for (INDEX i = member; i < length; i += job.team)
#define SUM(a, b) ((a) + (b))

/* So many members merge a team's values, and all then merge theirs. */
#define RADIX 16

/* Gives every member of a team what `merge` makes of all their values. */
#if GROUP == 1
#define AGREE(value, merge)
#else
#define AGREE(value, merge)                                                                        \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  values[own] = value;                                                                             \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  for (int apart = RADIX; member < RADIX && apart < job.team; apart += RADIX)                      \
    values[own] = merge(values[own], values[own + apart]);                                         \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  value = values[own - member];                                                                    \
  for (int other = 1; other < min((int)job.team, RADIX); other++)                                  \
    value = merge(value, values[own - member + other]);
#endif

KERNEL NAME(Job job, global STORED *restrict results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
#if GROUP > 1
  local REAL values[GROUP];
#endif
  const int own = get_local_id(0), member = own & (job.team - 1);
  for (INDEX turn = 0; turn < (GROUP == 1 ? job.rows : 1); turn++) {
    const UINDEX row = ITEM_NUMBER / job.team * job.rows + turn;
    const INDEX length = row < job.walk.count ? job.length : 0;
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, min(row, (UINDEX)job.walk.count - 1), places)

    REAL greatest = -INFINITY, total = 0, lost = 0;
    EACH_ELEMENT
      greatest = fmax(greatest, VALUE(IN_ROW));
    AGREE(greatest, fmax)
    EACH_ELEMENT {
      const REAL term = exp(VALUE(IN_ROW) - greatest) + lost, before = total;
      total += term;
      lost = term - (total - before);
    }
    AGREE(total, SUM)
    const REAL scale = 1 / total;
    EACH_ELEMENT
      IN_ROW(0, results) = PACKED(exp(VALUE(IN_ROW) - greatest) * scale);
  }
}
