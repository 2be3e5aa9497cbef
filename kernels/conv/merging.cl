/* What the kernels that pool share. See cells.cl.
 *
 * REAL    the arithmetic
 * LOWEST  its least value, to take the greatest; otherwise undefined, to take the mean */

typedef struct {
  INDEX size, step, taps, dilation, pad;
  INDEX margin, margin_after; /* of the padding that counts in a mean, at either end */
} Side;

#define COUNTED(start, side)                                                                       \
  (REAL)(min(start + job.side.taps, job.side.size + job.side.margin_after) -                       \
         max(start, -job.side.margin))

#ifdef LOWEST
#define NOTHING ((REAL)LOWEST)
#define MERGED(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))
#define OUTCOME(total, count) (total)
#else
#define NOTHING ((REAL)0)
#define MERGED(a, b) ((a) + (b))
#define OUTCOME(total, count) (total / (count))
#endif
