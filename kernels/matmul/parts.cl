/* Splitting the depth among work-groups, for a job with too few outputs to fill a GPU. See
 * product.cl.
 *
 * With more than one part, a kernel gets a workspace in the place of y, and leaves bare sums there:
 * [part][stack][phase][channel][pixel], with rows padded to a multiple of 4. `merge` then gets it
 * in the place of x, and adds the parts in a fixed order, so the result is the same in every run.
 */

#define PARTS_PITCH ((job.pixels + 3) & -4)
#define PART_ROWS (job.batches.count * job.groups.count * job.phases * job.channels.count)

/* Takes the phase off a work-group's number, and says which it was. */
INLINE INDEX take_phase(Job *job, Origin *origin, UINDEX *number) {
  const INDEX phase = PHASED ? *number % job->phases : 0;
  enter_phase(job, origin, number);
  return phase;
}

/* The first channel's row in the workspace. */
#define PART_AT(part, stack, phase)                                                                \
  ((global REAL *)y +                                                                              \
   ((part)*PART_ROWS + ((stack)*job.phases + (phase)) * job.channels.count) * PARTS_PITCH)

PRODUCT_KERNEL(merge) {
  OPEN_JOB
  UINDEX rest = GROUP_NUMBER;
  Origin origin;
  const INDEX phase = take_phase(&job, &origin, &rest);
  rest = rest * GROUP + get_local_id(0);
  const INDEX pixel = take(&rest, job.pixels), channel = take(&rest, job.channels.count);
  const bool spare = rest >= job.batches.count * job.groups.count || pixel >= count_pixels(&job);
  global const REAL *sums =
      (global const REAL *)x +
      (((rest * job.phases + phase) * job.channels.count + channel) * PARTS_PITCH + pixel);
  REAL total = 0, carried = 0;
  for (INDEX first = 0; first < job.parts; first += 8) {
    REAL eight = 0;
    UNROLLED(i, 8) {
      eight += !spare && first + i < job.parts ? sums[(first + i) * PART_ROWS * PARTS_PITCH] : 0;
    }
    total += eight;
    if (first % 256 == 248 && first + 8 < job.parts)
      CARRY(REAL, carried, total)
  }
  Window window;
  find_window(&job, pixel, &window);
  enter_stack(&job, &origin, rest);
  if (!spare)
    PUT(carried + total, origin, window, channel)
}
