/* A GPU's vectors of neighbouring channels, under the names that vectors.cl gives a CPU's. They are
 * aligned in memory. See product.cl.
 *
 * LANES  1, 2, 4 or 8 */

#if LANES == 1
#define LANES_AS(type) type
#else
#define LANES_AS(type) JOIN(type, LANES)
#endif
#define VECTOR LANES_AS(REAL)

typedef union {
  VECTOR all;
  REAL lane[LANES];
} Values;

/* NVIDIA's compiler moves at most four elements at once, so eight halves are moved as words. */
#define MOVED_AS(type)                                                                             \
  __typeof__(__builtin_choose_expr(sizeof(type) == 2 && LANES == 8, (uint4)0, (LANES_AS(type))0))
#define ELEMENTS_OF(type)                                                                          \
  union {                                                                                          \
    MOVED_AS(type) all;                                                                            \
    type lane[LANES];                                                                              \
  }

INLINE VECTOR read_lanes(global const WEIGHT *from) {
  ELEMENTS_OF(WEIGHT) loaded;
  loaded.all = *(global const MOVED_AS(WEIGHT) *)from;
  Values values;
  UNROLLED(lane, LANES)
    values.lane[lane] = READ(loaded.lane[lane]);
  return values.all;
}
#define READ_LANES read_lanes

#define WRITE_EACH_LANE(to, statement)                                                             \
  {                                                                                                \
    ELEMENTS_OF(OUTPUT) made;                                                                      \
    UNROLLED(result_lane, LANES)                                                                   \
      statement;                                                                                   \
    *(global MOVED_AS(OUTPUT) *)(to) = made.all;                                                   \
  }

#if EPILOGUE
#undef PUT_LANES
#define PUT_LANES(to, values, number)                                                              \
  {                                                                                                \
    FIND_OPERANDS(number)                                                                          \
    WRITE_EACH_LANE(to, FINISH(made.lane[result_lane], values.lane[result_lane]))                  \
  }
#else
INLINE void write_lanes(global OUTPUT *to, const Values *values) {
  WRITE_EACH_LANE(to, made.lane[result_lane] = TO_OUTPUT(values->lane[result_lane]))
}
#endif
