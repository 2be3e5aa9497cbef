/* What sort_tiles.cl and sort_runs.cl share: a stable merge sort of each row. See walk.cl and
 * sort_keys.cl.
 *
 * The first pass cuts a row into sorted runs, and each later one merges pairs of runs. Only the
 * first `keep` of a run are kept. Between passes, elements are keys, laid out as
 * [row][run][element]. The last pass writes the results.
 *
 * ITEMS  elements that a work-item sorts by itself */

typedef struct {
  FIRST(x)
  FIRST(values)
  FIRST(indices)
  FIRST(from)
  FIRST(from_places)
  FIRST(to)
  FIRST(to_places)
  FIRST(splits)
  INDEX length, keep;
  INDEX run, runs;   /* that this pass makes: how many elements one stands for, and a row's */
  INDEX tile, tiles; /* the pieces in which it makes a run: their length and number */
  INDEX from_pitch, to_pitch;
  INDEX is_first, is_last, descends, gives_values;
  INDEX steps[ARRAYS]; /* along a row, in the results and in x */
  Walk rows;
} Job;

#define SORT_PARAMETERS                                                                            \
  Job job, global const BITS *x, global BITS *values, global long *indices,                        \
      global const BITS *from, global const UINDEX *from_places, global BITS *to,                  \
      global UINDEX *to_places, global UINDEX *splits

#define OPEN_SORT                                                                                  \
  MOVE_TO_FIRST(x)                                                                                 \
  MOVE_TO_FIRST(values)                                                                            \
  MOVE_TO_FIRST(indices)                                                                           \
  MOVE_TO_FIRST(from)                                                                              \
  MOVE_TO_FIRST(from_places)                                                                       \
  MOVE_TO_FIRST(to)                                                                                \
  MOVE_TO_FIRST(to_places)                                                                         \
  MOVE_TO_FIRST(splits)

#define KEY_AT(places, i) to_key(x[places[1] + (INDEX)(i)*job.steps[1]], job.descends)

/* Element i of a run that this pass makes. `places` are those of its row. */
#define EMIT(row, places, which, i, key, place)                                                    \
  if (job.is_last) {                                                                               \
    if (job.gives_values)                                                                          \
      values[places[0] + (INDEX)(i)*job.steps[0]] = from_key(key, job.descends);                   \
    if (PLACES)                                                                                    \
      indices[places[0] + (INDEX)(i)*job.steps[0]] = place + 1;                                    \
  } else {                                                                                         \
    const UINDEX target = (row)*job.to_pitch + (which)*min(job.run, job.keep) + (i);               \
    to[target] = key;                                                                              \
    if (PLACES)                                                                                    \
      to_places[target] = place;                                                                   \
  }

/* The two runs that piece `number` is merged from, as places in `from`, and where in the merged run
 * that piece starts. A run has `pieces`. */
#define FIND_PAIR(number, pieces)                                                                  \
  const UINDEX row = (number) / (UINDEX)(pieces) / (UINDEX)job.runs;                               \
  const UINDEX which = (number) / (UINDEX)(pieces) % (UINDEX)job.runs;                             \
  const INDEX held = min(job.run / 2, job.keep), rest = job.length - (INDEX)which * job.run;       \
  const INDEX a_count = min(held, rest), b_count = clamp(rest - job.run / 2, (INDEX)0, held);      \
  const UINDEX a_start = row * job.from_pitch + 2 * which * held, b_start = a_start + held;        \
  const INDEX total = min(a_count + b_count, job.keep);                                            \
  const INDEX start = min((INDEX)((number) % (UINDEX)(pieces)) * job.tile, total);

/* How many of the first `taken` elements of a merge come from the run `a`, which wins a tie. */
#define FIND_SPLIT(type, split, a, a_count, b, b_count, taken)                                     \
  type split = max((type)0, (type)((taken) - (b_count)));                                          \
  for (type most = min((type)(taken), (type)(a_count)); split < most;) {                           \
    const type middle = (split + most) / 2;                                                        \
    if ((a)[middle] <= (b)[(taken)-1 - middle])                                                    \
      split = middle + 1;                                                                          \
    else                                                                                           \
      most = middle;                                                                               \
  }
