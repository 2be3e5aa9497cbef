/* What a kernel that pools or resizes works on: one element, or a vector of channels where those
 * lie innermost. See array/walk.cl.
 *
 * A GPU's walk counts aligned vectors. A CPU's counts pixels, each of which has a run of the job's
 * `channels`. The last vector of a run may overlap the one before.
 *
 * LANES    1, or up to 16 if x and the results have one dtype
 * IN_RUNS  1 for a CPU's vectors, with math/lanes.cl
 * REAL     the arithmetic
 * HALVES   their dtype, if those vectors hold halves */

#define CELL VECTOR_OF(REAL)

/* A work-item has `span` of the walk's elements. */
#define EACH_RESULT(at)                                                                            \
  for (UINDEX n = 0, at = (UINDEX)GROUP_NUMBER * GROUP * job.span + (UINDEX)get_local_id(0);       \
       n < job.span && at < job.walk.count; n++, at += GROUP)

/* Sets `places` for such an element. A work-item that is alone in its group goes on along a row. */
#define DECLARE_PLACES                                                                             \
  INDEX places[ARRAYS];                                                                            \
  UINDEX row_end = 0;
#define FIND_PLACES(at)                                                                            \
  if (GROUP == 1 && at < row_end) {                                                                \
    ADVANCE(places, 1, job.walk, 0)                                                                \
  } else {                                                                                         \
    UNROLLED(slot, ARRAYS)                                                                         \
      places[slot] = 0;                                                                            \
    LOCATE(job.walk, at, places)                                                                   \
    row_end = (QUOTIENT(at, job.walk, 0) + 1) * job.walk.extent[0];                                \
  }

#if IN_RUNS
#define EACH_CELL(channel)                                                                         \
  _Pragma("unroll 1") for (INDEX done = 0, channel = 0; done < job.channels;                       \
                           done += LANES, channel = min(done, job.channels - LANES))
#else
#define EACH_CELL(channel) UNROLLED(channel, 1)
#endif

#if LANES == 1
#define AT_SOURCE(slot, name) name[source]
#define READ_CELL(place)                                                                           \
  ({                                                                                               \
    const INDEX source = place;                                                                    \
    VALUE(AT_SOURCE);                                                                              \
  })
#define WRITE_CELL(place, value) results[place] = PACKED(value)

#elif IN_RUNS && defined HALVES
#define READ_CELL(place) JOIN(lanes_from_, HALVES)(LANES_AT(STORED, operand1 + (place)))
#define WRITE_CELL(place, cell) LANES_AT(STORED, results + (place)) = JOIN(lanes_to_, HALVES)(cell)

#elif IN_RUNS
#define READ_CELL(place) LANES_AT(STORED, operand1 + (place))
#define WRITE_CELL(place, cell) LANES_AT(STORED, results + (place)) = (cell)

#else
typedef union {
  CELL all;
  REAL lane[LANES];
} Cell;

typedef union {
  VECTOR_OF(STORED) all;
  STORED lane[LANES];
} Elements;

INLINE CELL read_cell(global const STORED *from) {
  const Elements loaded = {JOIN(as_, VECTOR_OF(STORED))(*(global const WHOLE(STORED) *)from)};
  Cell cell;
  UNROLLED(lane, LANES)
    cell.lane[lane] = UNPACKED(loaded.lane[lane]);
  return cell.all;
}

INLINE void write_cell(global STORED *to, CELL values) {
  const Cell cell = {values};
  Elements made;
  UNROLLED(lane, LANES)
    made.lane[lane] = PACKED(cell.lane[lane]);
  const union {
    VECTOR_OF(STORED) elements;
    WHOLE(STORED) words;
  } whole = {made.all};
  *(global WHOLE(STORED) *)to = whole.words;
}

#define READ_CELL(place) read_cell(operand1 + (place))
#define WRITE_CELL(place, cell) write_cell(results + (place), cell)
#endif
