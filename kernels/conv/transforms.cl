/* Winograd's transforms, which turn a layer with a stride of 1 into matrix products with fewer
 * multiplications, on a GPU. See product.cl and stage.cl.
 *
 * A tile is TILE_Y by TILE_X outputs, a dilation apart. The patch of x under it and each filter
 * are transformed into POINTS numbers. For each point, another kernel multiplies the filters by the
 * patches, and the products of a tile are then transformed into its outputs.
 *
 * A weight gradient has few outputs and a filter as large as a picture. Its outputs are one tile,
 * and the filter is cut into blocks of TAPS_Y by TAPS_X instead, which the products sum over.
 *
 * The transforms spread an infinity over the tile, as NaN, and may overflow where the layer would
 * not. So a tile with an output that is not finite is summed again directly.
 *
 * TILE_X, TILE_Y, TAPS_X, TAPS_Y
 * IN_BLOCKS                    1 for a weight gradient, whose dilation is 1 and not its stride
 * PATCH_X, FILTER_X, RESULT_X  the three matrices for the first axis, row by row in braces
 * PATCH_Y, FILTER_Y, RESULT_Y  and for the second */

#define POINTS_X (TILE_X + TAPS_X - 1)
#define POINTS_Y (TILE_Y + TAPS_Y - 1)
#define POINTS (POINTS_X * POINTS_Y)

/* Multiplies a vector by a matrix, whose zeroes cost nothing. */
#define MULTIPLY(to, matrix, rows, columns, from, step)                                            \
  UNROLLED(row, rows) {                                                                            \
    const float factors[] = matrix;                                                                \
    float sum = -0.0f;                                                                             \
    UNROLLED(column, columns) {                                                                    \
      if (factors[row * (columns) + column] != 0)                                                  \
        sum += factors[row * (columns) + column] * (from)[column * (step)];                        \
    }                                                                                              \
    (to)[row * (step)] = sum;                                                                      \
  }

/* Declares `to`, and makes it the transform of `from` along both axes. */
#define TRANSFORM(to, TO, MATRIX, from, FROM)                                                      \
  float halfway[FROM##_Y * TO##_X], to[TO##_Y * TO##_X];                                           \
  UNROLLED(i, FROM##_Y) {                                                                          \
    MULTIPLY(halfway + i * TO##_X, MATRIX##_X, TO##_X, FROM##_X, from + i * FROM##_X, 1)           \
  }                                                                                                \
  UNROLLED(j, TO##_X) {                                                                            \
    MULTIPLY(to + j, MATRIX##_Y, TO##_Y, FROM##_Y, halfway + j, TO##_X)                            \
  }

#define ACROSS job.axes[0]
#define DOWN job.axes[1]

/* Takes a piece's place along an axis off its number, and gives its first element. */
INLINE INDEX take_piece(UINDEX *number, INDEX extent, int length, INDEX spacing) {
  const INDEX phase = take(number, spacing);
  return take(number, CEIL_DIV(extent, length * spacing)) * length * spacing + phase;
}

/* What the patches are numbered by: tiles of images, or blocks of input channels. */
#if IN_BLOCKS
#define TAKE_PATCH(number, axis, XY) take_piece(number, axis.taps, TAPS_##XY, axis.stride)
#define SPACING(axis) axis.stride
#define PLANES job.inputs
#define X_CHANNELS job.images
#else
#define TAKE_PATCH(number, axis, XY) take_piece(number, axis.outputs, TILE_##XY, axis.dilation)
#define SPACING(axis) axis.dilation
#define PLANES job.images
#define X_CHANNELS job.inputs
#endif

/* The stage is [point][channel, patch], with the launch's `count` patches from `first` on. */
#define FIND_PATCH(channels, is_cut)                                                               \
  FIND_IN_STAGE(channels, number)                                                                  \
  const INDEX point_step = job.groups.count * channels.count * count;                              \
  const INDEX left = is_cut ? TAKE_PATCH(&number, ACROSS, X) : 0;                                  \
  const INDEX top = is_cut && AXES > 1 ? TAKE_PATCH(&number, DOWN, Y) : 0, plane = number;

#define ROW_OF(i) (top + (i)*SPACING(DOWN))
#define COLUMN_OF(j) (left + (j)*SPACING(ACROSS))

#define STORE_POINTS                                                                               \
  if (!is_spare)                                                                                   \
    UNROLLED(i, POINTS) {                                                                          \
      stage[i * point_step] = points[i];                                                           \
    }

/* Unless there are blocks, the stage is [point][group][channel][input]. */
STAGE_KERNEL(filters) {
  OPEN_STAGE
#if IN_BLOCKS
  FIND_PATCH(job.channels, true)
#else
  const INDEX point_step = job.groups.count * job.channels.count * job.inputs.count;
  UINDEX rest = ITEM_NUMBER;
  const bool is_spare = rest >= point_step;
  if (is_spare)
    return;
  stage += rest;
  const INDEX plane = take(&rest, job.inputs.count), channel = take(&rest, job.channels.count);
  const INDEX group = rest;
#endif
  w += job.w_start + plane * job.inputs.w + channel * job.channels.w + group * job.groups.w;
  float taps[TAPS_Y * TAPS_X];
  UNROLLED(i, TAPS_Y * TAPS_X) {
#if IN_BLOCKS
    const INDEX row = ROW_OF(i / TAPS_X), column = COLUMN_OF(i % TAPS_X);
    const bool is_inside = plane < job.inputs.count && row < DOWN.taps && column < ACROSS.taps;
    taps[i] = READ(is_inside ? w[row * DOWN.w + column * ACROSS.w] : (WEIGHT)0);
#else
    taps[i] = READ(w[i / TAPS_X * DOWN.w + i % TAPS_X * ACROSS.w]);
#endif
  }
  TRANSFORM(points, POINTS, FILTER, taps, TAPS)
  STORE_POINTS
}

/* An element of the plane of x that starts at `start`, counted from the padding's corner. */
#define X_AT(start, row, column, is_wanted)                                                        \
  READ((is_wanted) && WITHIN((row)-DOWN.pad, DOWN.size) &&                                         \
               WITHIN((column)-ACROSS.pad, ACROSS.size)                                            \
           ? x[(start) + ((row)-DOWN.pad) * DOWN.x + ((column)-ACROSS.pad) * ACROSS.x]             \
           : (INPUT)0)

STAGE_KERNEL(patches) {
  OPEN_STAGE
  FIND_PATCH(X_CHANNELS, true)
  const INDEX start = plane * PLANES.x + group * job.groups.x + channel * X_CHANNELS.x;
  float patch[POINTS];
  UNROLLED(i, POINTS) {
    patch[i] = X_AT(start, ROW_OF(i / POINTS_X), COLUMN_OF(i % POINTS_X), plane < PLANES.count);
  }
  TRANSFORM(points, POINTS, PATCH, patch, POINTS)
  STORE_POINTS
}

#define OUTPUT_ROW(n) (top + (n) / TILE_X * DOWN.dilation)
#define OUTPUT_COLUMN(n) (left + (n) % TILE_X * ACROSS.dilation)
#define HAS_OUTPUT(n) (OUTPUT_ROW(n) < DOWN.outputs && OUTPUT_COLUMN(n) < ACROSS.outputs)

/* Where a tile starts in y and in the residual, and how far they go on from there. */
typedef struct {
  INDEX y, r, columns, rows;
} Corner;

#define CORNER_IN(array)                                                                           \
  (plane * job.images.array + group * job.groups.array + channel * job.channels.array +            \
   top * DOWN.array + left * ACROSS.array)

/* A direct sum is carried after so many products. It ends early once it is NaN. */
#define DIRECT_RUN 16

STAGE_KERNEL(results) {
  local float made[TILE_Y][TILE_X * GROUP];
  local Corner corners[GROUP];
  OPEN_STAGE
  FIND_PATCH(job.channels, !IN_BLOCKS)
  const bool has_tile = !is_spare && plane < job.images.count;
  float points[POINTS];
  UNROLLED(i, POINTS) {
    points[i] = stage[i * point_step];
  }
  TRANSFORM(sums, TILE, RESULT, points, POINTS)

  bool is_open = false;
  UNROLLED(n, TILE_Y * TILE_X) {
    is_open |= !isfinite(sums[n]);
  }
  if (is_open && has_tile) {
    const INDEX start = plane * job.images.x + group * job.groups.x, depths = count_depths(&job);
    w += job.w_start + group * job.groups.w + channel * job.channels.w;
    float parts[TILE_Y * TILE_X];
    UNROLLED(n, TILE_Y * TILE_X) {
      sums[n] = parts[n] = 0;
    }
    for (INDEX run = 0; run < depths && is_open; run += DIRECT_RUN) {
#pragma unroll 1
      for (INDEX k = run; k < min(run + DIRECT_RUN, depths); k++) {
        Depth depth;
        find_depth(&job, k, &depth);
        const float weight = READ(w[depth.w]);
        const INDEX down = depth.tap[AXES - 1] * (AXES - 1) * DOWN.dilation;
        UNROLLED(n, TILE_Y * TILE_X) {
          parts[n] += weight *
                      X_AT(start + depth.input * job.inputs.x, OUTPUT_ROW(n) * DOWN.stride + down,
                           OUTPUT_COLUMN(n) * ACROSS.stride + depth.tap[0] * ACROSS.dilation, true);
        }
      }
      is_open = false;
      UNROLLED(n, TILE_Y * TILE_X) {
        CARRY(float, sums[n], parts[n])
        is_open |= HAS_OUTPUT(n) && !isnan(sums[n]);
      }
    }
  }

  /* The outputs pass through local memory, so that neighbouring work-items store neighbours. */
  const uint id = get_local_id(0);
  const float own_bias = BIAS_OF(group * job.channels.count + channel);
  corners[id] = (Corner){CORNER_IN(y), CORNER_IN(r), ACROSS.outputs - left,
                         has_tile ? DOWN.outputs - top : 0};
  UNROLLED(n, TILE_Y * TILE_X) {
    made[n / TILE_X][id * TILE_X + n % TILE_X] = sums[n] + own_bias;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
  for (uint turn = 0; turn < TILE_X; turn++) {
    const uint at = is_turned ? id * TILE_X + turn : id + turn * GROUP;
    const Corner corner = corners[at / TILE_X];
    const INDEX column = at % TILE_X * ACROSS.dilation;
    UNROLLED(i, TILE_Y) {
      const INDEX row = i * DOWN.dilation;
      if (column < corner.columns && row < corner.rows)
        PUT_ONE(y[corner.y + row * DOWN.y + column * ACROSS.y], made[i][at],
                corner.r + row * DOWN.r + column * ACROSS.r)
    }
  }
}
