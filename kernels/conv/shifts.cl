/* A layer with few output channels, on a GPU, whose taps fill the tiles that its channels cannot.
 * See product.cl and stage.cl.
 *
 * Another kernel multiplies each pixel of x by a matrix that has a row for each tap of each output
 * channel. An output is then the sum of one such product for each tap that meets it.
 *
 * TAPS_0 to TAPS_2, STRIDE_0 to STRIDE_2  along each axis. A transposed layer has no dilation where
 *         it has a stride.
 * ITEM_C  output channels of a work-item */

#define AXIS_TAPS(a) ((a) == 0 ? TAPS_0 : (a) == 1 ? TAPS_1 : TAPS_2)
#define AXIS_STRIDE(a) ((a) == 0 ? STRIDE_0 : (a) == 1 ? STRIDE_1 : STRIDE_2)
#define AREA (AXIS_TAPS(0) * AXIS_TAPS(1) * AXIS_TAPS(2))
#define GROUP_ROWS (job.channels.count * AREA)

/* Makes the matrix, [group][channel, tap][input], with a work-group for each row. After it comes
 * each row's product with the padding: zero, or NaN if a weight is not finite. */
STAGE_KERNEL(rows) {
  local int spoilt[GROUP];
  OPEN_STAGE
  const int id = get_local_id(0);
  global WEIGHT *matrix = (global WEIGHT *)stage;
  UINDEX group = GROUP_NUMBER;
  UINDEX rest = take(&group, GROUP_ROWS);
  UNROLLED(a, AXES) {
    w += take(&rest, AXIS_TAPS(a)) * job.axes[a].w;
  }
  w += job.w_start + (INDEX)rest * job.channels.w + (INDEX)group * job.groups.w;
  int is_spoilt = 0;
  for (INDEX input = id; input < job.inputs.count; input += GROUP) {
    const WEIGHT weight = w[input * job.inputs.w];
    matrix[GROUP_NUMBER * job.inputs.count + input] = weight;
    is_spoilt |= !isfinite(READ(weight));
  }
  spoilt[id] = is_spoilt;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id > 0)
    return;
  UNROLLED(i, GROUP) {
    is_spoilt |= spoilt[i];
  }
  const INDEX at = job.groups.count * GROUP_ROWS * job.inputs.count + GROUP_NUMBER;
#ifdef HALVES
  matrix[at] = is_spoilt ? 0x7FFF : 0;
#else
  matrix[at] = is_spoilt ? NAN : 0;
#endif
}

/* The most taps that meet an output along an axis. */
#define MEETING(a) (PHASED ? CEIL_DIV(AXIS_TAPS(a), AXIS_STRIDE(a)) : AXIS_TAPS(a))

/* It gets the matrix in the place of w. The stage is [group, row][image, pixel of x], for `count`
 * images from `first` on. */
STAGE_KERNEL(sums) {
  OPEN_STAGE
  UINDEX rest = ITEM_NUMBER;
  Window window = {0};
  INDEX first_tap[AXES], pixels = 1;
  UNROLLED(a, AXES) {
    const Axis *axis = &job.axes[a];
    const INDEX output = take(&rest, axis->outputs);
    window.y += output * axis->y, window.r += output * axis->r, pixels *= axis->size;
    first_tap[a] = PHASED ? (UINDEX)(output + axis->pad) % AXIS_STRIDE(a) : 0;
    window.start[a] = PHASED ? (UINDEX)(output + axis->pad) / AXIS_STRIDE(a)
                             : output * AXIS_STRIDE(a) - axis->pad;
  }
  const INDEX first_channel = take(&rest, CEIL_DIV(job.channels.count, ITEM_C)) * ITEM_C;
  const INDEX group = take(&rest, job.groups.count), image = rest;
  if (image >= count)
    return;
  const INDEX rows = job.groups.count * GROUP_ROWS;
  const INDEX row_step = is_turned ? 1 : count * pixels;
  const INDEX pixel_step = is_turned ? rows : 1;
  global const WEIGHT *padding = w + rows * job.inputs.count;

  float sums[ITEM_C] = {0};
  UNROLLED(n, MEETING(0) * MEETING(1) * MEETING(2)) {
    UINDEX digits = n;
    INDEX row = 0, pixel = 0, taps = 1, size = 1;
    bool has_tap = true, is_inside = true;
    UNROLLED(a, AXES) {
      const Axis *axis = &job.axes[a];
      const INDEX own = take(&digits, MEETING(a));
      const INDEX tap = PHASED ? first_tap[a] + own * AXIS_STRIDE(a) : own;
      const INDEX from = window.start[a] + (PHASED ? -own : own) * axis->dilation;
      has_tap &= tap < AXIS_TAPS(a), is_inside &= WITHIN(from, axis->size);
      row += tap * taps, pixel += from * size;
      taps *= AXIS_TAPS(a), size *= axis->size;
    }
    UNROLLED(c, ITEM_C) {
      const INDEX own =
          group * GROUP_ROWS + min(first_channel + c, job.channels.count - 1) * AREA + row;
      const float product =
          has_tap && is_inside ? stage[own * row_step + (image * pixels + pixel) * pixel_step] : 0;
      sums[c] += product + READ(has_tap && !is_inside ? padding[own] : (WEIGHT)0);
    }
  }

  Origin origin = {0};
  enter_stack(&job, &origin, group);
  origin.y += (first + image) * job.images.y, origin.r += (first + image) * job.images.r;
  UNROLLED(c, ITEM_C) {
    if (first_channel + c < job.channels.count)
      PUT(sums[c], origin, window, first_channel + c)
  }
}
