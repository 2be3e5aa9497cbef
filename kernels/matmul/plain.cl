/* Any product on any device, one output at a time. See product.cl.
 *
 * It serves the shapes and the devices whose limits rule the other kernels out. */

/* One output's products, by the definition. `filter` is at the output's channel. */
INLINE REAL plain_sum(const Job *job, global const INPUT *x, global const WEIGHT *filter,
                      global const WEIGHT *extra, const Window *window) {
  const INDEX end = count_depths(job);
  Depth depth, one;
  find_depth(job, 0, &depth);
  find_depth(job, 1, &one);
  REAL sum = 0, part = 0;
#pragma unroll 1
  for (INDEX k = 0; k < end && sum == sum; k++, advance_depth(job, &depth, &one)) {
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
  return sum + part;
}

PRODUCT_KERNEL(plain) {
  OPEN_JOB
  UINDEX number = get_group_id(0);
  Origin origin;
  enter_phase(&job, &origin, &number);
  const INDEX pixels = count_pixels(&job), phase_w = origin.w, phase_y = origin.y,
              phase_r = origin.r;
  const UINDEX outputs = job.batches.count * job.groups.count * job.channels.count * pixels;
  const UINDEX items = get_global_size(0) / job.phases;
  for (UINDEX output = number * GROUP + get_local_id(0); output < outputs; output += items) {
    UINDEX rest = output;
    Window window;
    find_window(&job, take(&rest, pixels), &window);
    const INDEX channel = take(&rest, job.channels.count);
    origin.x = origin.bias = 0, origin.w = phase_w, origin.y = phase_y, origin.r = phase_r;
    enter_stack(&job, &origin, rest);
    const REAL sum =
        plain_sum(&job, x + origin.x, w + (origin.w + channel * job.channels.w), extra, &window);
    PUT(sum, origin, window, channel)
  }
}
