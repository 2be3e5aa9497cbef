/* Interpolates the planes of x at given points. See array/walk.cl.
 *
 * A work-item has one point and up to `run` channels. The slots of `walk` are the result, the plane
 * of x, the point and the first of those channels. A point has a coordinate for each axis, the
 * innermost first, and elements lie at whole coordinates. NaN lies far outside.
 *
 * REAL  float or double
 * AXES  of a plane: 1 to 3
 * TAPS  along each: 1 for the nearest element, 2 for a line, 4 for a cubic */

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  FIRST(results)
  FIRST(x)
  FIRST(points)
  INDEX channels, run, results_step, x_step, points_step;
  INDEX border, size[AXES], step[AXES];
  Walk walk;
} Job;

/* In the order of BORDERS in sample.lua. */
enum { ZEROES, NEAREST, REFLECT, MIRROR };

#define FAR ((REAL)0x1p40f)
#define SLOPE ((REAL)-0.75f)
#define CORNERS (TAPS * (AXES > 1 ? TAPS : 1) * (AXES > 2 ? TAPS : 1))

INLINE REAL weight_at(REAL distance) {
  const REAL d = fabs(distance);
  const REAL inner = ((SLOPE + 2) * d - (SLOPE + 3)) * d * d + 1;
  const REAL outer = (((d - 5) * d + 8) * d - 4) * SLOPE;
  return TAPS == 1 ? 1 : TAPS == 2 ? 1 - d : d < 1 ? inner : outer;
}

/* The element that stands for a place, which may be outside the axis. */
INLINE INDEX element_at(long place, long size, int border) {
  if (border >= REFLECT && (ulong)place >= (ulong)size) {
    const long repeated = border == REFLECT, period = max(2 * (size - 1 + repeated), 1L);
    const long phase = (place < 0 ? -place - repeated : place) % period;
    place = phase < size ? phase : period - repeated - phase;
  }
  return (INDEX)clamp(place, 0L, size - 1);
}

KERNEL onnx_sample(Job job, global REAL *restrict results, global const REAL *restrict x,
                   global const REAL *restrict points) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(x)
  MOVE_TO_FIRST(points)
  if (ITEM_NUMBER >= (ulong)job.walk.count)
    return;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.walk, (UINDEX)ITEM_NUMBER, places)
  INDEX offsets[AXES][TAPS];
  REAL weights[AXES][TAPS];
  int counts[AXES][TAPS];
  UNROLLED(axis, AXES) {
    const REAL at = fmin(fmax(points[places[2] + axis * job.points_step], -FAR), FAR);
    const REAL whole = TAPS == 1 ? rint(at) : floor(at);
    UNROLLED(tap, TAPS) {
      const int ahead = tap - (TAPS == 4);
      const long place = (long)whole + ahead;
      offsets[axis][tap] = element_at(place, job.size[axis], (int)job.border) * job.step[axis];
      weights[axis][tap] = weight_at(at - whole - ahead);
      counts[axis][tap] = job.border != ZEROES || (ulong)place < (ulong)job.size[axis];
    }
  }
  for (INDEX channel = 0; channel < min(job.run, job.channels - places[3]); channel++) {
    REAL sum = 0;
    UNROLLED(corner, CORNERS) {
      INDEX offset = places[1] + channel * job.x_step;
      REAL weight = 1;
      int is_counted = 1, rest = corner;
      UNROLLED(axis, AXES) {
        offset += offsets[axis][rest % TAPS];
        weight *= weights[axis][rest % TAPS];
        is_counted &= counts[axis][rest % TAPS];
        rest /= TAPS;
      }
      const REAL term = weight * x[offset];
      sum += is_counted ? term : 0;
    }
    results[places[0] + channel * job.results_step] = sum;
  }
}
