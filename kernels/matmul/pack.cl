/* Repacks a product's weights as packed.cl says. See product.cl.
 *
 * A work-item makes one panel of `band` vectors or fewer, in y. Its depths go tap by tap, with the
 * input channels innermost. Before them it has one more row: zeroes, but NaN for a channel with a
 * weight that is not finite. Each stack and each phase has room for `part_depth` depths.
 *
 * SIDE  if it is defined, the filters are 3 x 3, and are transformed too for conv/winograd.cl.
 *
 * Then the plain panels are followed by the same panels with all their depths for each point in
 * turn, and then by zeroes. Such a depth is a tap along the third axis and an input channel. */

/* Weights that lie far apart are read for so many depths at a time, which share a cache line. */
#define STRETCH 16

#ifdef SIDE
INLINE void transform_panel(const Job *job, global VECTOR *all, long first, int width) {
  const long row = job->inputs.count * width, depths = job->part_depth / 9;
  const long vectors =
      CEIL_DIV(job->channels.count, LANES) * job->batches.count * job->groups.count;
  global const VECTOR *from = all + first * (job->part_depth + 1) + width;
  global VECTOR *transformed = all + vectors * (job->part_depth + 1),
                *to = transformed + first * AREA * depths;
  for (long plane = 0; plane < job->axes[2].taps; plane++) {
#pragma unroll 1
    for (long i = 0; i < row; i++) {
      VECTOR v[AREA];
      UNROLLED(down, 3) {
        UNROLLED(across, 3) {
          v[down * POINTS + across] = from[(plane * 9 + down * 3 + across) * row + i];
        }
        transform_taps(v + down * POINTS, 1);
      }
      UNROLLED(across, POINTS) {
        transform_taps(v + across, POINTS);
      }
      UNROLLED(point, AREA) {
        to[point * depths * width + plane * row + i] = v[point];
      }
    }
  }
  for (long i = 0; first == 0 && i < CEIL_DIV(job->inputs.count, LANES) + job->band; i++)
    transformed[vectors * AREA * depths + i] = 0;
}
#endif

PRODUCT_KERNEL(pack) {
  OPEN_JOB
  UINDEX rest = GROUP_NUMBER;
  const INDEX channels = job.channels.count;
  Panel panel;
  find_panel(channels, job.band, take(&rest, count_panels(channels, job.band)), &panel);
  const long place = rest * (long)CEIL_DIV(channels, SPAN) + panel.first;
  global VECTOR *to = (global VECTOR *)y + place * (job.part_depth + 1);
  Origin origin;
  enter_phase(&job, &origin, &rest);
  enter_stack(&job, &origin, rest);
  w += origin.w;

  const INDEX inputs = job.inputs.count, area = inputs ? count_depths(&job) / inputs : 0;
  const bool are_adjacent = DOTS ? job.inputs.w == LANES : job.channels.w == 1 && channels >= LANES;
  for (int v = 0; v < panel.width; v++)
    to[v] = 0;
  Depth depth, one;
  find_depth(&job, 1, &one);
  for (INDEX first = 0; first < inputs; first += STRETCH) {
    for (int v = 0; v < panel.width; v++) {
      const INDEX channel = first_channel_of(panel.first + v, channels);
      INDEX lanes[LANES];
      UNROLLED(i, LANES) {
        lanes[i] = DOTS ? channel * job.channels.w + i * (job.inputs.w / LANES)
                        : min(channel + i, channels - 1) * job.channels.w;
      }
      VECTOR zeroes = to[v];
      find_depth(&job, 0, &depth);
      for (INDEX tap = 0; tap < area; tap++, advance_depth(&job, &depth, &one)) {
#pragma unroll 1
        for (INDEX input = first; input < min(first + STRETCH, inputs); input++) {
          global const WEIGHT *from = w + (depth.w + input * job.inputs.w);
          VECTOR row;
          if (are_adjacent)
            row = INPUTS_AT(from + lanes[0]);
          else {
            WEIGHT gathered[LANES];
            UNROLLED(i, LANES) {
              gathered[i] = from[lanes[i]];
            }
            row = WIDENED(LOAD(0, gathered));
          }
          to[(1 + tap * (long)inputs + input) * panel.width + v] = row;
          zeroes += row * (REAL)0;
        }
      }
      to[v] = zeroes;
    }
  }
#ifdef SIDE
  transform_panel(&job, (global VECTOR *)y, place, panel.width);
#endif
}
