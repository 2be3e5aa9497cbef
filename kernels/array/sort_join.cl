/* A piece of the merge of two sorted lists, for a row that is sorted in parts. See sort_keys.cl.
 *
 * `held` items are from the earlier parts, and win a tie against the `fresh` ones. An item is an
 * element or, with PLACES, its place in x, where the fresh ones count from after the first
 * `skipped`. A work-item makes `span` of the `count` items from `first` on. */

#if PLACES
#define ITEM long
#define KEY_OF(item) to_key(x[(INDEX)((item)-1) * job.x_step], job.descends)
#else
#define ITEM BITS
#define KEY_OF(item) to_key(item, job.descends)
#endif

typedef struct {
  FIRST(x)
  FIRST(held)
  FIRST(fresh)
  FIRST(piece)
  FIRST(values)
  INDEX first, count, span, held, fresh, skipped, descends, gives_values;
  INDEX x_step, held_step, values_step;
} Job;

#define HELD(i) held[(i)*job.held_step]
#define FRESH(i) (ITEM)(fresh[i] + (PLACES ? job.skipped : 0))

KERNEL array_sort_join(Job job, global const BITS *x, global const ITEM *held,
                       global const ITEM *fresh, global ITEM *piece, global BITS *values) {
  MOVE_TO_FIRST(x)
  MOVE_TO_FIRST(held)
  MOVE_TO_FIRST(fresh)
  MOVE_TO_FIRST(piece)
  MOVE_TO_FIRST(values)
  if (ITEM_NUMBER * job.span >= job.count)
    return;
  const INDEX start = job.first + (INDEX)ITEM_NUMBER * job.span;
  INDEX a = max((INDEX)0, start - job.fresh);
  for (INDEX most = min(start, job.held); a < most;) {
    const INDEX middle = a + (most - a) / 2;
    if (KEY_OF(HELD(middle)) <= KEY_OF(FRESH(start - 1 - middle)))
      a = middle + 1;
    else
      most = middle;
  }
  for (INDEX i = start; i < min(start + job.span, job.first + job.count); i++) {
    const INDEX b = i - a;
    const bool takes_held = b == job.fresh || (a < job.held && KEY_OF(HELD(a)) <= KEY_OF(FRESH(b)));
    const ITEM item = takes_held ? HELD(a) : FRESH(b);
    piece[i - job.first] = item;
    if (job.gives_values)
      values[i * job.values_step] = from_key(KEY_OF(item), job.descends);
    a += takes_held;
  }
}
