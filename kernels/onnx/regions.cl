/* Cuts regions of images into bins, and pools each bin. See array/walk.cl.
 *
 * The slots of `walk` are the result, the channel of x, the region, and the bin's column and row. A
 * region is an image's number and then left, top, right and bottom. A number that names no image
 * sets `fault`. In each pair of the job, the first is across and the second is down.
 *
 * A launch takes `rows` of each bin's rows from `first_row` on, and merges them with what earlier
 * launches have left. No bin has more rows or columns than `most`, whatever its region holds: the
 * samples that are skipped lie outside the image.
 *
 * REAL      float or double
 * ALIGNED   1 to sample between elements (RoiAlign), and 0 to take them whole (MaxRoiPool)
 * GREATEST  1 for the greatest, and 0 for the mean */

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  FIRST(results)
  FIRST(x)
  FIRST(regions)
  FIRST(fault)
  INDEX images, image_step, regions_step, first_row, rows;
  INDEX size[2], step[2], bins[2], most[2];
  INDEX ratio, is_centred; /* samples along a bin, or 0 for about one for each element */
  float scale;
  Walk walk;
} Job;

/* One axis of a bin. It has `samples`, of which `count` are taken after some are `skipped`. */
typedef struct {
  REAL start, length, samples, skipped;
  INDEX count;
} Bin;

/* From 0 to `most`, for NaN too. */
INLINE REAL within(REAL value, REAL most) {
  return fmin(fmax(value, (REAL)0), most);
}

/* Finds the element before a sample, and how far the sample is towards the next. */
INLINE bool locate(const Bin *bin, INDEX i, INDEX size, INDEX *low, REAL *part) {
  const REAL at = bin->start + (bin->skipped + i + (REAL)0.5f) * bin->length / bin->samples;
  const REAL inside = within(at, size - 1);
  *low = min((INDEX)inside, size - 1);
  *part = inside - *low;
  return at >= -1 && at <= size;
}

#if GREATEST
#define MERGED(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))
#define NOTHING ((REAL)-INFINITY)
#else
#define MERGED(a, b) ((a) + (b))
#define NOTHING ((REAL)0)
#endif

KERNEL onnx_regions(Job job, global REAL *results, global const REAL *restrict x,
                    global const REAL *restrict regions, global uint *fault) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(x)
  MOVE_TO_FIRST(regions)
  MOVE_TO_FIRST(fault)
  if (ITEM_NUMBER >= (ulong)job.walk.count)
    return;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.walk, (UINDEX)ITEM_NUMBER, places)
  const REAL image = regions[places[2]];
  if (!(image >= 0 && image < job.images)) {
    atomic_or(fault, 1);
    return;
  }
  x += places[1] + (INDEX)image * job.image_step;

  Bin bins[2];
  UNROLLED(a, 2) {
    const REAL shift = job.is_centred ? 0.5f : 0, number = places[3 + a];
    const REAL from = regions[places[2] + (1 + a) * job.regions_step] * job.scale - shift;
    const REAL to = regions[places[2] + (3 + a) * job.regions_step] * job.scale - shift;
    Bin *bin = bins + a;
#if ALIGNED
    bin->length = (job.is_centred ? to - from : fmax(to - from, (REAL)1)) / job.bins[a];
    bin->start = from + number * bin->length;
    bin->samples = job.ratio ? (REAL)job.ratio : fmax(ceil(bin->length), (REAL)0);
    const REAL before = floor((-1 - bin->start) / (bin->length / bin->samples)) - 1;
    bin->skipped = job.ratio ? 0 : within(before, bin->samples);
    bin->count = (INDEX)within(bin->samples - bin->skipped, job.most[a]);
#else
    bin->length = fmax(round(to) - round(from) + 1, (REAL)1) / job.bins[a];
    bin->start = within(round(from) + floor(number * bin->length), job.size[a]);
    bin->samples = within(round(from) + ceil((number + 1) * bin->length), job.size[a]) - bin->start;
    bin->count = (INDEX)within(bin->samples, job.most[a]);
#endif
  }
  if (job.first_row > 0 && job.first_row >= bins[1].count)
    return;

  REAL total = NOTHING;
  for (INDEX i = job.first_row; i < min(job.first_row + job.rows, bins[1].count); i++) {
    REAL of_row = NOTHING;
    for (INDEX j = 0; j < bins[0].count; j++) {
#if ALIGNED
      INDEX row, column;
      REAL down, across;
      const bool has_row = locate(bins + 1, i, job.size[1], &row, &down);
      const bool has_column = locate(bins, j, job.size[0], &column, &across);
      REAL sample = NOTHING;
      UNROLLED(corner, 4) {
        const REAL weight = (corner / 2 ? down : 1 - down) * (corner % 2 ? across : 1 - across);
        const REAL term = weight * x[min(row + corner / 2, job.size[1] - 1) * job.step[1] +
                                     min(column + corner % 2, job.size[0] - 1) * job.step[0]];
        sample = MERGED(sample, term);
      }
      sample = has_row && has_column ? sample : 0;
#else
      const REAL sample =
          x[((INDEX)bins[1].start + i) * job.step[1] + ((INDEX)bins[0].start + j) * job.step[0]];
#endif
      of_row = MERGED(of_row, sample);
    }
    total = MERGED(total, of_row);
  }

  /* A sample that is skipped counts as 0, and so does an empty bin. */
  const bool has_zero = bins[0].count < fmax(bins[0].samples, (REAL)1) ||
                        bins[1].count < fmax(bins[1].samples, (REAL)1);
  const REAL earlier = job.first_row > 0 ? results[places[0]] : has_zero ? 0 : NOTHING;
  total = GREATEST ? total : total / fmax(bins[0].samples * bins[1].samples, (REAL)1);
  results[places[0]] = MERGED(earlier, total);
}
