/* What the kernels share that stand before and after the matrix product of a layer in stages. See
 * product.cl.
 *
 * Each takes the layer's arrays and its job, and a workspace of floats, the stage. A launch does
 * `count` places from `first` on, for the channels of all groups. `is_turned` says that the stage
 * has the channels innermost, and not the places. */

#define STAGE_KERNEL(name)                                                                         \
  KERNEL stage_##name(PRODUCT_PARAMETERS, global float *restrict workspace, INDEX first,           \
                      INDEX count, int is_turned)

#define OPEN_STAGE                                                                                 \
  OPEN_JOB                                                                                         \
  MOVE_TO_FIRST(workspace)                                                                         \
  global float *restrict stage = workspace;

/* Declares a work-item's group, channel and place, and moves the stage there. One that is spare
 * repeats the last. */
#define FIND_IN_STAGE(channels, place)                                                             \
  const INDEX all_channels = job.groups.count * channels.count;                                    \
  const bool is_spare = ITEM_NUMBER >= all_channels * count;                                       \
  UINDEX outer = is_spare ? all_channels * count - 1 : ITEM_NUMBER;                                \
  stage += outer;                                                                                  \
  const INDEX inner = take(&outer, is_turned ? all_channels : count);                              \
  UINDEX place = first + (is_turned ? outer : inner), filter_number = is_turned ? inner : outer;   \
  const INDEX channel = take(&filter_number, channels.count), group = filter_number;
