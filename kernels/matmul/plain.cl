/* Any product on any device, one output at a time. See product.cl.
 *
 * It serves the shapes and the devices whose limits rule the other kernels out.
 *
 * A launch adds depths [from, to) for the work-groups from `first_group` on. With more than one
 * part, a sum takes several launches, which get a workspace in the place of y and keep two numbers
 * there for each work-item. A last launch, with no depths, gets it in the place of x. */

/* Adds some of one output's products, by the definition. `filter` is at the output's channel. */
INLINE void add_products(const Job *job, global const INPUT *x, global const WEIGHT *filter,
                         global const WEIGHT *extra, const Window *window, INDEX from, INDEX end,
                         REAL *total, REAL *rest) {
  Depth depth, one;
  find_depth(job, from, &depth);
  find_depth(job, 1, &one);
  REAL sum = *total, part = *rest;
#pragma unroll 1
  for (INDEX k = from; k < end && sum == sum; k++, advance_depth(job, &depth, &one)) {
    INDEX offset = window->x + depth.x;
    bool inside = true;
    UNROLLED(a, AXES) {
      const Axis *axis = &job->axes[a];
      const INDEX place = window->start[a] + depth.tap[a] * axis->dilation;
      const INDEX folded = fold(place, axis->size, BORDER(job->options));
      offset += (folded - place) * axis->x;
      inside &= WITHIN(folded, axis->size);
    }
    const REAL value = inside ? READ(x[offset]) : job->outside;
#if SEPARABLE
    part += value * filter[depth.tap[0] * job->axes[0].w] * extra[depth.tap[1] * job->axes[1].w];
#else
    part += value * READ(filter[depth.w]);
#endif
    CARRY(REAL, sum, part)
  }
  *total = sum, *rest = part;
}

KERNEL JOIN(OPERATION, _plain)(PRODUCT_PARAMETERS, long first_group, long from, long to) {
  OPEN_JOB
  UINDEX rest = first_group + GROUP_NUMBER;
  Origin origin;
  enter_phase(&job, &origin, &rest);
  const INDEX pixels = count_pixels(&job);
  rest = rest * GROUP + get_local_id(0);
  if (rest >= job.batches.count * job.groups.count * job.channels.count * pixels)
    return;
  Window window;
  find_window(&job, take(&rest, pixels), &window);
  const INDEX channel = take(&rest, job.channels.count);
  enter_stack(&job, &origin, rest);

  const bool is_unfinished = job.parts > 1 && from < to;
  global REAL *kept = (is_unfinished ? (global REAL *)y : (global REAL *)x) + 2 * ITEM_NUMBER;
  REAL sum = from > 0 ? kept[0] : 0, part = from > 0 ? kept[1] : 0;
  add_products(&job, x + origin.x, w + (origin.w + channel * job.channels.w), extra, &window, from,
               min((INDEX)to, count_depths(&job)), &sum, &part);
  if (is_unfinished)
    kept[0] = sum, kept[1] = part;
  else
    PUT(sum + part, origin, window, channel)
}
