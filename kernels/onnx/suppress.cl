/* Non-maximum suppression: keeps each box that overlaps no better box that was kept.
 *
 * Each class of each image has a row in `order`, whose first `lengths` entries name its candidates
 * from 1, the best first. Its row of `kept` gets up to `most` of those, and `counts` says how many.
 *
 * Candidates are taken in blocks of BLOCK, from `first` on. onnx_strike has a work-item for each,
 * and marks in `struck` those that lose to the boxes kept before the block, of which one launch
 * looks at `steps` from `first_kept` on. onnx_settle has a work-item for each row, and goes through
 * the rest in turn. */

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  FIRST(kept)
  FIRST(counts)
  FIRST(struck)
  FIRST(boxes)
  FIRST(order)
  FIRST(lengths)
  long rows, classes, most, first, first_kept, steps;
  long boxes_step[3], order_step[2], lengths_step;
  int is_centred; /* whether a box is its centre and its size, and not two opposite corners */
  float threshold;
} Job;

#define PARAMETERS                                                                                 \
  Job job, global long *kept, global long *counts, global uchar *struck,                           \
      global const float *boxes, global const long *order, global const long *lengths

#define MOVE_TO_ROW(row)                                                                           \
  MOVE_TO_FIRST(kept)                                                                              \
  MOVE_TO_FIRST(counts)                                                                            \
  MOVE_TO_FIRST(struck)                                                                            \
  MOVE_TO_FIRST(boxes)                                                                             \
  MOVE_TO_FIRST(order)                                                                             \
  MOVE_TO_FIRST(lengths)                                                                           \
  kept += row * job.most;                                                                          \
  counts += row;                                                                                   \
  struck += row * BLOCK;                                                                           \
  boxes += row / job.classes * job.boxes_step[0];                                                  \
  order += row * job.order_step[0];                                                                \
  lengths += row * job.lengths_step;

#define CANDIDATE(i) order[(job.first + (i)) * job.order_step[1]]
#define BOX(number)                                                                                \
  corners_of(boxes + ((number)-1) * job.boxes_step[1], job.boxes_step[2], job.is_centred)

/* The least corner, and then the greatest. */
INLINE float4 corners_of(global const float *box, long step, int is_centred) {
  const float2 a = (float2)(box[0], box[step]), b = (float2)(box[2 * step], box[3 * step]);
  return is_centred ? (float4)(a - b * 0.5f, a + b * 0.5f) : (float4)(fmin(a, b), fmax(a, b));
}

INLINE float area_of(float2 low, float2 high) {
  const float2 sides = fmax(high - low, 0.0f);
  return sides.x * sides.y;
}

INLINE bool overlaps(float4 a, float4 b, float threshold) {
  const float both = area_of(fmax(a.lo, b.lo), fmin(a.hi, b.hi));
  return both > 0 && both / (area_of(a.lo, a.hi) + area_of(b.lo, b.hi) - both) > threshold;
}

KERNEL onnx_strike(PARAMETERS) {
  const long row = ITEM_NUMBER / BLOCK, i = ITEM_NUMBER % BLOCK;
  if (row >= job.rows)
    return;
  MOVE_TO_ROW(row)
  if (job.first + i >= *lengths || *counts == job.most)
    return;
  const float4 own = BOX(CANDIDATE(i));
  bool loses = job.first_kept > 0 && struck[i];
  for (long k = job.first_kept; !loses && k < min(job.first_kept + job.steps, *counts); k++)
    loses = overlaps(own, BOX(kept[k]), job.threshold);
  struck[i] = loses;
}

KERNEL onnx_settle(PARAMETERS) {
  const long row = ITEM_NUMBER;
  if (row >= job.rows)
    return;
  MOVE_TO_ROW(row)
  const long before = *counts, length = min(*lengths - job.first, (long)BLOCK);
  long count = before;
  for (long i = 0; i < length && count < job.most; i++) {
    const float4 own = BOX(CANDIDATE(i));
    bool loses = before > 0 && struck[i];
    for (long k = before; !loses && k < count; k++)
      loses = overlaps(own, BOX(kept[k]), job.threshold);
    if (!loses)
      kept[count++] = CANDIDATE(i);
  }
  *counts = count;
}
