/* What the direct convolutions share. They slide a filter over planes of x. See product.cl.
 *
 * STRIDED  1 unless the columns of x, y and the residual follow one another */

/* A filter of three axes has one channel, and takes the planes of its window as input channels. */
#define IS_DEEP (FILTERS && AXES == 3)
#define IN_CHANNELS (IS_DEEP ? job.axes[2].taps : job.inputs.count)
#define OUT_PLANES (IS_DEEP ? job.axes[2].outputs : 1)
#define OUT_CHANNELS job.channels.count
#define HEIGHT job.axes[1].size
#define WIDTH job.axes[0].size
#define OUT_HEIGHT job.axes[1].outputs
#define OUT_WIDTH job.axes[0].outputs
#ifndef FILTER_HEIGHT /* a kernel may be built for one filter... */
#define FILTER_HEIGHT job.axes[1].taps
#define FILTER_WIDTH job.axes[0].taps
#endif
#ifndef STRIDE_Y /* ...and for its steps */
#define STRIDE_Y job.axes[1].stride
#define DILATION_Y job.axes[1].dilation
#endif
#ifndef DILATION_X
#define DILATION_X job.axes[0].dilation
#endif
#define PAD_TOP job.axes[1].pad
#define PAD_LEFT job.axes[0].pad

#define X_ROW job.axes[1].x
#define X_COLUMN (STRIDED ? job.axes[0].x : 1)
#define W_ROW job.axes[1].w
#define W_COLUMN job.axes[0].w
#define Y_COLUMN (STRIDED ? job.axes[0].y : 1)

/* The places of x that so many neighbouring outputs reach over. */
#define SPAN(outputs, stride, taps, dilation)                                                      \
  (((outputs)-1) * (stride) + ((taps)-1) * (dilation) + 1)

/* Adds a group and an image to the origin. */
INLINE void enter_image(const Job *job, Origin *origin, INDEX group, INDEX image) {
  origin->x += image * job->images.x + group * job->groups.x;
  origin->y += image * job->images.y + group * job->groups.y;
  origin->r += image * job->images.r + group * job->groups.r;
  origin->w += group * job->groups.w, origin->bias += group * job->channels.count;
}

/* For a job with no phases. `number` counts the planes of the groups of all images. */
INLINE void enter_plane(Job *job, Origin *origin, UINDEX number) {
  enter_phase(job, origin, &number);
  if (IS_DEEP) {
    const INDEX plane = take(&number, job->axes[2].outputs);
    origin->plane = plane - job->axes[2].pad, origin->y += plane * job->axes[2].y;
  }
  const INDEX group = take(&number, job->groups.count);
  enter_image(job, origin, group, number);
}

/* Where an input channel starts in x. Returns false if it lies in a constant border. */
INLINE bool find_plane(const Job *job, const Origin *origin, INDEX input, INDEX *offset) {
  const Axis *deep = &job->axes[2];
  const INDEX plane = IS_DEEP ? fold(origin->plane + input, deep->size, BORDER(job->options)) : 0;
  const bool is_inside = !IS_DEEP || WITHIN(plane, deep->size);
  *offset = origin->x + (IS_DEEP ? (is_inside ? plane : 0) * deep->x : input * job->inputs.x);
  return is_inside;
}

#define FILTER_OF(channel, input)                                                                  \
  (w + (origin.w + (channel)*job.channels.w +                                                      \
        (INDEX)(input) * (IS_DEEP ? job.axes[2].w : job.inputs.w)))

#define COLUMN_TAP(row) extra[(row)*W_ROW]

/* An offset in y, or in r for the residual. */
#define OUTPUT_AT(array, channel, row, column)                                                     \
  (origin.array + (channel)*job.channels.array + (row)*job.axes[1].array +                         \
   (column) * (STRIDED ? job.axes[0].array : 1))

/* Stores a vector of a row on a CPU, given the sums with their bias. */
#define FINISH_LANES(values, channel, row, column, fits)                                           \
  if (!STRIDED && (fits) && IS_ONE_RUN(OUTPUT_AT(r, channel, row, column))) {                      \
    PUT_LANES(y + OUTPUT_AT(y, channel, row, column), values, OUTPUT_AT(r, channel, row, column))  \
  } else {                                                                                         \
    _Pragma("unroll 1") for (int j = 0; j < LANES && (column) + j < OUT_WIDTH; j++)                \
        PUT_ONE(y[OUTPUT_AT(y, channel, row, (column) + j)], values.lane[j],                       \
                OUTPUT_AT(r, channel, row, (column) + j))                                          \
  }
