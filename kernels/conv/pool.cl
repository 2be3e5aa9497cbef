/* The greatest or the mean of each small window of the last two axes. See merging.cl.
 *
 * `walk` goes over the results. Its slots are the result, the plane of x, and the row and the
 * column where the window starts in the padded plane.
 *
 * HEIGHT, WIDTH  of the window: numbers for a small one, so that its loops unroll */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX span, channels;
  Side down, across;
  Walk walk;
} Job;

#define IS_INSIDE(place, side) ((UINDEX)(place) < (UINDEX)job.side.size)
#define OFFSET(place, side) (clamp(place, (INDEX)0, job.side.size - 1) * job.side.step)

KERNEL NAME(Job job, global STORED *restrict results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  EACH_RESULT(at) {
    INDEX places[ARRAYS] = {0};
    LOCATE(job.walk, at, places)
    const INDEX top = places[2] - job.down.pad, left = places[3] - job.across.pad;
    EACH_CELL(channel) {
      CELL total = NOTHING;
      for (INDEX i = 0; i < HEIGHT; i++) {
        const INDEX row = top + i * job.down.dilation;
        CELL of_row = NOTHING;
        for (INDEX j = 0; j < WIDTH; j++) {
          const INDEX column = left + j * job.across.dilation;
          const CELL value =
              READ_CELL(places[1] + channel + OFFSET(row, down) + OFFSET(column, across));
          const CELL taken = IS_INSIDE(column, across) ? value : (CELL)NOTHING;
          of_row = MERGED(of_row, taken);
        }
        total = IS_INSIDE(row, down) ? MERGED(total, of_row) : total;
      }
      WRITE_CELL(places[0] + channel, OUTCOME(total, COUNTED(top, down) * COUNTED(left, across)));
    }
  }
}
