/* Storing a formula of each sum, in the place of the sum. See product.cl and array/walk.cl.
 *
 * What would be an offset in the residual is the number of a result, after the job's `start`. The
 * job's walk goes over those numbers.
 *
 * SPLATS, UNITS  have bit `slot` set if that operand's step along the walk's first axis is 0, or 1
 */

#define FIND_OPERANDS(number)                                                                      \
  const UINDEX result_number = job.start + (number);                                               \
  INDEX operand_places[ARRAYS] = {0};                                                              \
  LOCATE(job.walk, result_number, operand_places)

#define LANE_STEP(slot) (SPLATS >> slot & 1 ? 0 : UNITS >> slot & 1 ? 1 : job.walk.stride[slot][0])
#define OF_LANE(slot, name) (name + operand_places[slot])[result_lane * LANE_STEP(slot)]

#define FINISH(element, sum)                                                                       \
  {                                                                                                \
    const REAL held[] = {sum};                                                                     \
    element = PACKED(VALUE(OF_LANE));                                                              \
  }

#define PUT_ONE(element, sum, number)                                                              \
  {                                                                                                \
    FIND_OPERANDS(number)                                                                          \
    const int result_lane = 0;                                                                     \
    FINISH(element, sum)                                                                           \
  }

#define PUT_FOUR(to, sums, number, has_residual)                                                   \
  {                                                                                                \
    FIND_OPERANDS(number)                                                                          \
    const REAL4 four_sums = sums;                                                                  \
    const REAL each_sum[] = {four_sums.x, four_sums.y, four_sums.z, four_sums.w};                  \
    OUTPUT made[4];                                                                                \
    UNROLLED(result_lane, 4)                                                                       \
      FINISH(made[result_lane], each_sum[result_lane])                                             \
    *(global JOIN(OUTPUT, 4) *)(to) = (JOIN(OUTPUT, 4))(made[0], made[1], made[2], made[3]);       \
  }

/* Whether a vector's results lie along the walk's first axis. */
#define IS_ONE_RUN(number)                                                                         \
  ((UINDEX)(job.start + (number)) + LANES <=                                                       \
   (QUOTIENT((UINDEX)(job.start + (number)), job.walk, 0) + 1) * job.walk.extent[0])

/* On a CPU, a formula of floats and masks takes whole vectors. See math/lanes.cl. */
#ifdef PACKED_LANES
#define READ_LANE_OPERAND(slot, type, name)                                                        \
  READ_RUN(name##_lanes, type, name + operand_places[slot], LANE_STEP(slot), LANES)

#define PUT_LANES(to, values, number)                                                              \
  {                                                                                                \
    FIND_OPERANDS(number)                                                                          \
    EACH_ARRAY(READ_LANE_OPERAND)                                                                  \
    const MANY(REAL) held[] = {values.all};                                                        \
    LANES_AT(OUTPUT, to) = PACKED_LANES(OPERAND_LANES, 0);                                         \
  }
#else
#define PUT_LANES(to, values, number)                                                              \
  {                                                                                                \
    FIND_OPERANDS(number)                                                                          \
    OUTPUT made[LANES];                                                                            \
    _Pragma("unroll 1") for (int result_lane = 0; result_lane < LANES; result_lane++)              \
        FINISH(made[result_lane], values.lane[result_lane])                                        \
    STORE(LOAD(0, made), 0, to);                                                                   \
  }
#endif
