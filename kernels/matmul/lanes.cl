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

/* NVIDIA's compiler moves at most four elements at once, so halves are moved as words. */
#if LANES == 8
#define HALVES_AS uint4
#elif LANES == 4
#define HALVES_AS uint2
#else
#define HALVES_AS LANES_AS(ushort)
#endif
#ifdef HALVES
#define LOADED_AS HALVES_AS
#else
#define LOADED_AS LANES_AS(WEIGHT)
#endif
#ifdef HALF_OUTPUT
#define STORED_AS HALVES_AS
#else
#define STORED_AS LANES_AS(OUTPUT)
#endif

#define ELEMENTS_OF(type)                                                                          \
  union {                                                                                          \
    LANES_AS(type) all;                                                                            \
    type lane[LANES];                                                                              \
  }

INLINE VECTOR read_lanes(global const WEIGHT *from) {
  ELEMENTS_OF(WEIGHT) loaded = {JOIN(as_, LANES_AS(WEIGHT))(*(global const LOADED_AS *)from)};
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
    *(global STORED_AS *)(to) = JOIN(as_, STORED_AS)(made.all);                                    \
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
