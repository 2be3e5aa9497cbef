/* Storing a pixel's vector of channels, where y has those innermost. See matmul/product.cl, and
 * vectors.cl or lanes.cl there. */

/* PUT_LANES, also for a vector within which the walk over an epilogue's operands turns a corner. */
#if EPILOGUE
#define PUT_PIXEL(to, values, number)                                                              \
  if (ARRAYS == 1 || IS_ONE_RUN(number)) {                                                         \
    PUT_LANES(to, values, number)                                                                  \
  } else {                                                                                         \
    const Values apart = values;                                                                   \
    _Pragma("unroll 1") for (int each = 0; each < LANES; each++)                                   \
        PUT_ONE((to)[each], apart.lane[each], (number) + each)                                     \
  }
#else
#define PUT_PIXEL PUT_LANES
#endif

#define ACROSS job.axes[0]
#define DOWN job.axes[1]
#define ALL_CHANNELS (job.groups.count * job.channels.count)
