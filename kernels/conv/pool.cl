/* The greatest or the mean of each small window of the last two axes. See merging.cl.
 *
 * `walk` goes over the results. Its slots are the result, the plane of x, and the row and the
 * column where the window starts in the padded plane.
 *
 * HEIGHT, WIDTH  of the window: numbers if IS_SMALL_WINDOW, so that its loops unroll
 * IS_SOLID       1 for the greatest of floats with no dilation. A place outside x then reads an
 *                element that the window has anyway. */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX span, channels;
  Side down, across;
  Walk walk;
} Job;

#define IS_INSIDE(place, side) ((UINDEX)(place) < (UINDEX)job.side.size)
#define OFFSET(place, side) (clamp(place, (INDEX)0, job.side.size - 1) * job.side.step)

#if IS_SMALL_WINDOW
#define EACH_TAP UNROLLED
#else
#define EACH_TAP(i, count) for (INDEX i = 0; i < count; i++)
#endif

/* Each takes one instruction. A sum of magnitudes is NaN only if one of them is. */
#if !IS_SOLID
#define TAKE(total, value, is_inside) total = is_inside ? MERGED(total, value) : total
#define MAGNITUDE(value) value
#elif defined __x86_64__
#define TAKE(total, value, is_inside) total = value > total ? value : total
#define MAGNITUDE fabs
#else
#define TAKE(total, value, is_inside) total = fmax(total, value)
#define MAGNITUDE fabs
#endif

KERNEL NAME(Job job, global STORED *restrict results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  DECLARE_PLACES
  EACH_RESULT(at) {
    FIND_PLACES(at)
    const INDEX top = places[2] - job.down.pad, left = places[3] - job.across.pad;
    EACH_CELL(channel) {
      CELL total = NOTHING, sizes = 0;
      EACH_TAP(i, HEIGHT) {
        const INDEX row = top + i * job.down.dilation;
        CELL of_row = NOTHING;
        EACH_TAP(j, WIDTH) {
          const INDEX column = left + j * job.across.dilation;
          const CELL value =
              READ_CELL(places[1] + channel + OFFSET(row, down) + OFFSET(column, across));
          TAKE(of_row, value, IS_INSIDE(column, across));
          sizes += IS_SOLID ? MAGNITUDE(value) : (CELL)0;
        }
        TAKE(total, of_row, IS_INSIDE(row, down));
      }
      total = sizes != sizes ? sizes : total;
      WRITE_CELL(places[0] + channel, OUTCOME(total, COUNTED(top, down) * COUNTED(left, across)));
    }
  }
}
