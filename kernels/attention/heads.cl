/* What the kernels of attention share. For each head, y = softmax(q * k' * scale + mask) * v, where
 *
 *   q [queries][depth]   k [keys][depth]   v [keys][width]   mask [queries][keys]   y
 * [queries][width]
 *
 * No score is stored. A work-group takes a tile of one head's queries through the keys, some at a
 * time. For each query it keeps a peak, which is about the greatest score so far; the total of
 * exp(score - peak); and the sums of the values, weighted alike. When the peak rises, those decay.
 *
 * The keys may be cut into parts, which have work-groups of their own. Those write their sums, peak
 * and total to partial [heads][queries][parts][width + 2], and attention_merge joins them.
 *
 * INPUT       the type that holds an element of q, k, v and y
 * REAL        that of the arithmetic
 * FROM_INPUT, TO_INPUT, FROM_MASK   the functions that convert, or nothing
 * MASK        the type that holds an element of the mask
 * MASKING     UNMASKED; ADDED; or CHOSEN, if `fill` stands for the scores that the mask leaves out
 * CLEARS_NAN  whether a query whose softmax is NaN gives all keys a share of 0
 * IS_DOUBLE   whether REAL is
 * LOOPS       axes that number the heads
 * WIDTH       the greatest width */

#define UNMASKED 0
#define ADDED 1
#define CHOSEN 2

/* A count, with what divides by it in two instructions, as in array/walk.cl. */
typedef struct {
  INDEX count, magic, shift;
} Divisor;

/* Divides a number, and gives the remainder. */
INLINE INDEX take_place(UINDEX *number, Divisor by) {
  const UINDEX whole = *number;
  *number = sizeof whole == 4 ? (MUL_HI((uint)whole, (uint)by.magic) + whole) >> by.shift
                              : whole / by.count;
  return whole - *number * by.count;
}

typedef struct {
  Divisor count;
  INDEX y, q, k, v, mask;
} Loop;

typedef struct {
  INDEX row, column;
} Steps;

typedef struct {
  FIRST(y)
  FIRST(partial)
  FIRST(q)
  FIRST(k)
  FIRST(v)
  FIRST(mask)
  Loop loops[LOOPS];
  Steps y, q, k, v, mask;
  INDEX heads, queries, keys, depth, width;
  Divisor by_tiles, by_parts;
  INDEX tile_queries, parts, part_keys;
  INDEX horizon;    /* the keys that the first query sees; each next one sees one more */
  int keeps;        /* whether a CHOSEN mask is true for the scores that stay */
  int clears_empty; /* whether a query that sees no key gives zeroes, and not NaN */
} Job;

#define PARAMETERS                                                                                 \
  Job job, global INPUT *y, global REAL *partial, global const INPUT *q, global const INPUT *k,    \
      global const INPUT *v, global const MASK *mask, REAL factor, REAL second_factor,             \
      REAL third_factor, REAL divisor, REAL fill

/* Moves the pointers to a head. */
#define MOVE_TO_HEAD(head)                                                                         \
  MOVE_TO_FIRST(y)                                                                                 \
  MOVE_TO_FIRST(partial)                                                                           \
  MOVE_TO_FIRST(q)                                                                                 \
  MOVE_TO_FIRST(k)                                                                                 \
  MOVE_TO_FIRST(v)                                                                                 \
  MOVE_TO_FIRST(mask)                                                                              \
  UINDEX outer = head;                                                                             \
  UNROLLED(loop, LOOPS) {                                                                          \
    const INDEX place = loop < LOOPS - 1 ? take_place(&outer, job.loops[loop].count) : outer;      \
    y += place * job.loops[loop].y, mask += place * job.loops[loop].mask;                          \
    q += place * job.loops[loop].q, k += place * job.loops[loop].k;                                \
    v += place * job.loops[loop].v;                                                                \
  }

#define from_bool(element) ((element) != 0)

#define AT(array, r, c) array[(r)*job.array.row + (c)*job.array.column]

/* With no mask, scores are counted in powers of 2. A mask's numbers may be too large for that. */
#define LOG2_E ((REAL)0x1.715476p0f + (REAL)0x1.4ae0cp-26f - (REAL)0x1.e8883p-52f)
#define SCALE (factor * second_factor * third_factor / divisor * (MASKING ? 1 : LOG2_E))
#define IN_POWERS_OF_2(difference) (MASKING ? (difference)*LOG2_E : (difference))

/* A peak starts finite, so that a score of minus infinity has a share of 0. */
#define FIRST_PEAK (-nextafter((REAL)INFINITY, (REAL)0))

/* A score from its product, for numbers or vectors. */
#define SCORE(product, element)                                                                    \
  (MASKING == UNMASKED                      ? (product)*scale                                      \
   : MASKING == ADDED                       ? (product)*scale + (element)                          \
   : (element) == (REAL)(job.keeps ? 1 : 0) ? (product)*scale                                      \
                                            : fill)

/* A total keeps a NaN in any case. The sums then tell only of the values that are not finite. */
#define CLEARED(share) (CLEARS_NAN ? ((share) > 0 ? (share) : 0) : (share))

/* What a work-group does. */
typedef struct {
  INDEX head, part, first_query, end_query, first_key, end_key;
} Task;

/* The end of the keys that a query sees in a task. */
INLINE INDEX end_for(const Job *job, const Task *task, INDEX query) {
  return min(task->end_key, job->horizon + query);
}

/* The last queries may see the most keys, so they go first. */
INLINE Task task_of(const Job *job) {
  UINDEX number = GROUP_NUMBER;
  Task task;
  task.first_query =
      (job->by_tiles.count - 1 - take_place(&number, job->by_tiles)) * job->tile_queries;
  task.part = take_place(&number, job->by_parts), task.head = number;
  task.end_query = min(task.first_query + job->tile_queries, job->queries);
  task.first_key = task.part * job->part_keys;
  task.end_key = min(task.first_key + job->part_keys, job->keys);
  task.end_key = end_for(job, &task, task.end_query - 1);
  return task;
}

/* What a query's sums are multiplied by in the end. */
INLINE REAL inverse_of(const Job *job, REAL total) {
  return (total == 0 && job->clears_empty) || (CLEARS_NAN && total != total) ? 0 : 1 / total;
}

/* Where a query's sums go if there are parts. Its peak and its total follow them. */
INLINE global REAL *partial_of(const Job *job, global REAL *partial, const Task *task,
                               INDEX query) {
  return partial +
         ((task->head * job->queries + query) * job->parts + task->part) * (job->width + 2);
}

/* Stores one of a query's sums: as a result, or for the merge. */
INLINE void put(const Job *job, const Task *task, global INPUT *y, global REAL *partial,
                INDEX query, int column, REAL sum, REAL inverse) {
  if (job->parts > 1)
    partial_of(job, partial, task, query)[column] = sum;
  else
    y[query * job->y.row + column * job->y.column] = TO_INPUT(sum * inverse);
}

INLINE void put_total(const Job *job, const Task *task, global REAL *partial, INDEX query,
                      REAL peak, REAL total) {
  if (job->parts > 1) {
    global REAL *own = partial_of(job, partial, task, query) + job->width;
    own[0] = peak, own[1] = total;
  }
}

/* A work-item makes one element. */
KERNEL attention_merge(PARAMETERS) {
  const UINDEX number = ITEM_NUMBER, line = number / job.width;
  const INDEX column = number % job.width, query = line % job.queries;
  const Task task = {line / job.queries, 0};
  if (task.head >= job.heads)
    return;
  MOVE_TO_HEAD(task.head)
  global const REAL *own = partial_of(&job, partial, &task, query);
  const INDEX pitch = job.width + 2;
  REAL peak = FIRST_PEAK, total = 0, sum = 0;
  for (INDEX part = 0; part < job.parts; part++)
    peak = fmax(peak, own[part * pitch + job.width]);
  for (INDEX part = 0; part < job.parts; part++, own += pitch) {
    const REAL decay = exp2(IN_POWERS_OF_2(own[job.width] - peak));
    total += decay * own[job.width + 1];
    sum += CLEARED(decay) * own[column];
  }
  AT(y, query, column) = TO_INPUT(sum * inverse_of(&job, total));
}
