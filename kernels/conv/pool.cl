/* The greatest or the mean of each window of the last two axes. See array/walk.cl.
 *
 * `walk` goes over the results. Its slots are the result, the plane of x, and the row and the
 * column where the window starts in the padded plane.
 *
 * REAL           the arithmetic
 * LOWEST         its least value, to take the greatest; otherwise undefined
 * HEIGHT, WIDTH  of the window: numbers for a small one, so that its loops unroll */

typedef struct {
  INDEX size, step, taps, dilation, pad;
  INDEX margin; /* of the padding that counts in a mean */
} Side;

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX span;
  Side down, across;
  Walk walk;
} Job;

#define IS_INSIDE(place, side) ((UINDEX)(place) < (UINDEX)job.side.size)
#define OFFSET(place, side) (clamp(place, (INDEX)0, job.side.size - 1) * job.side.step)
#define IN_WINDOW(slot, name) name[places[slot] + OFFSET(row, down) + OFFSET(column, across)]
#define COUNTED(start, side)                                                                       \
  (REAL)(min(start + job.side.taps, job.side.size + job.side.margin) - max(start, -job.side.margin))

#ifdef LOWEST
#define NOTHING ((REAL)LOWEST)
#define MERGED(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))
#define OUTCOME(total) (total)
#else
#define NOTHING ((REAL)0)
#define MERGED(a, b) ((a) + (b))
#define OUTCOME(total) (total / (COUNTED(top, down) * COUNTED(left, across)))
#endif

KERNEL NAME(Job job, global STORED *restrict results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  UINDEX at = (UINDEX)get_group_id(0) * GROUP * job.span + (UINDEX)get_local_id(0);
  for (INDEX n = 0; n < job.span && at < job.walk.count; n++, at += GROUP) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    const INDEX top = places[2] - job.down.pad, left = places[3] - job.across.pad;
    REAL total = NOTHING;
    for (INDEX i = 0; i < HEIGHT; i++) {
      const INDEX row = top + i * job.down.dilation;
      REAL of_row = NOTHING;
      for (INDEX j = 0; j < WIDTH; j++) {
        const INDEX column = left + j * job.across.dilation;
        const REAL value = VALUE(IN_WINDOW), taken = IS_INSIDE(column, across) ? value : NOTHING;
        of_row = MERGED(of_row, taken);
      }
      total = IS_INSIDE(row, down) ? MERGED(total, of_row) : total;
    }
    results[places[0]] = PACKED(OUTCOME(total));
  }
}
