/* Any product on any device, one output at a time. See product.cl.
 *
 * It serves the shapes and the devices whose limits rule the other kernels out. */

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
    const REAL sum = plain_sum(&job, x + origin.x, w + (origin.w + channel * job.channels.w), extra,
                               &window, 0, count_depths(&job));
    PUT(sum, origin, window, channel)
  }
}
