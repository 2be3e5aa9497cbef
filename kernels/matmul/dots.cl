/* A product with few channels and pixels but a long depth, on a GPU: the gradient of a depthwise
 * filter, or a matrix by a vector. See product.cl and parts.cl.
 *
 * A work-group makes ITEM_P pixels of one channel. Its work-items share out the depth, and then add
 * up their sums in local memory, or first within each sub-group. See common/shuffles.cl.
 *
 * ITEM_P */

#define IN_FLIGHT (ITEM_P > 4 ? 2 : 8)

PRODUCT_KERNEL(dots) {
  local REAL shared[ITEM_P][GROUP];
  OPEN_JOB
  const int id = get_local_id(0);
  UINDEX stack = GROUP_NUMBER;
  Origin origin;
  const INDEX phase = take_phase(&job, &origin, &stack);
  const INDEX first_pixel = take(&stack, CEIL_DIV(job.pixels, ITEM_P)) * ITEM_P;
  const INDEX channel = take(&stack, job.channels.count), part = take(&stack, job.parts);
  const INDEX pixels = count_pixels(&job), first = part * job.part_depth;
  const INDEX end = min(first + job.part_depth, count_depths(&job));
  enter_stack(&job, &origin, stack);
  x += origin.x, w += origin.w + channel * job.channels.w;

  Window windows[ITEM_P];
  REAL sums[ITEM_P], carried[ITEM_P];
  UNROLLED(p, ITEM_P) {
    find_window(&job, min(first_pixel + p, pixels - 1), windows + p);
    sums[p] = carried[p] = 0;
  }
  Depth depth, step;
  find_depth(&job, first + id, &depth);
  find_depth(&job, GROUP, &step);
  int uncarried = 0;
  for (INDEX k = first + id; k < end; k += IN_FLIGHT * GROUP) {
    WEIGHT weights[IN_FLIGHT];
    INPUT values[IN_FLIGHT][ITEM_P];
    UNROLLED(i, IN_FLIGHT) {
      const bool wanted = k + i * GROUP < end;
      weights[i] = wanted ? w[depth.w] : 0;
      UNROLLED(p, ITEM_P) {
        bool inside = wanted;
        UNROLLED(a, AXES) {
          const Axis *axis = &job.axes[a];
          inside &= WITHIN(windows[p].start[a] + depth.tap[a] * axis->dilation, axis->size);
        }
        values[i][p] = inside ? x[windows[p].x + depth.x] : 0;
      }
      advance_depth(&job, &depth, &step);
    }
    UNROLLED(i, IN_FLIGHT * ITEM_P) {
      sums[i % ITEM_P] += READ(weights[i / ITEM_P]) * READ(values[i / ITEM_P][i % ITEM_P]);
    }
    if (IS_TIME_TO_CARRY(uncarried)) {
      UNROLLED(p, ITEM_P) {
        CARRY(REAL, carried[p], sums[p])
      }
    }
  }

  UNROLLED(p, ITEM_P) {
    sums[p] += carried[p];
  }
  for (uint apart = 1; apart < SUB_GROUP; apart *= 2) {
    UNROLLED(p, ITEM_P) {
      TRADE(REAL, other, sums[p], apart)
      sums[p] += other;
    }
  }
  UNROLLED(p, ITEM_P) {
    if (id % SUB_GROUP == 0)
      shared[p][id / SUB_GROUP] = sums[p];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#if !SHUFFLES
  for (int i = id; i < 8 * ITEM_P; i += GROUP) {
    REAL sum = 0;
    for (int j = i % 8; j < GROUP; j += 8)
      sum += shared[i / 8][j];
    shared[i / 8][i % 8] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (id >= ITEM_P || first_pixel + id >= pixels)
    return;
  REAL sum = 0;
  for (int j = 0; j < (SHUFFLES ? GROUP / SUB_GROUP : 8); j++)
    sum += shared[id][j];
  Window window;
  find_window(&job, first_pixel + id, &window);
  if (job.parts > 1)
    PART_AT(part, stack, phase)[channel * PARTS_PITCH + first_pixel + id] = sum;
  else
    PUT(sum, origin, window, channel)
}
