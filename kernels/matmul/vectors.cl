/* A CPU's vectors of elements. See product.cl.
 *
 * LANES  4, 8 or 16
 * MASK   the signed integer type as wide as REAL */

#define VECTOR JOIN(REAL, LANES)
#define INDICES JOIN(INDEX, LANES)
#define MASKS JOIN(MASK, LANES)
#define LOAD JOIN(vload, LANES)
#define STORE JOIN(vstore, LANES)

typedef union {
  INDICES all;
  INDEX lane[LANES];
} Indices;

typedef union {
  VECTOR all;
  REAL lane[LANES];
} Values;

/* PoCL's vload_half8 and vload_half16 take their address to be aligned, so they get a copy.
 * It is read through this struct, since a depthwise convolution is slower with LOAD. */
typedef struct __attribute__((packed, aligned(2))) {
  JOIN(ushort, LANES) bits;
} Unaligned;

INLINE JOIN(float, LANES) widen_float16(JOIN(ushort, LANES) bits) {
  return JOIN(vload_half, LANES)(0, (const half *)&bits);
}

#define READ_LANES_float16(from) widen_float16(((global const Unaligned *)(from))->bits)
#define READ_LANES_bfloat16(from)                                                                  \
  JOIN(as_float, LANES)(JOIN(convert_uint, LANES)(LOAD(0, from)) << 16)
#ifdef HALVES
#define READ_LANES(from) JOIN(convert_, VECTOR)(JOIN(READ_LANES_, HALVES)(from))
#else
#define READ_LANES(from) JOIN(convert_, VECTOR)(LOAD(0, from))
#endif

/* A vector of elements that lie `step` apart, which is 1 or 2. */
INLINE VECTOR read_every(global const INPUT *first, INDEX step) {
  return step == 1 ? READ_LANES(first)
                   : (VECTOR)(READ_LANES(first).even, READ_LANES(first + LANES).even);
}

/* PoCL's STORE takes several instructions, and this only one. */
typedef struct __attribute__((packed)) {
  JOIN(OUTPUT, LANES) all;
} Outputs;

/* A compiler makes good vectors of the second by itself. */
#define WRITE_LANES_float16(to, values)                                                            \
  JOIN(ushort, LANES) bits;                                                                        \
  JOIN(JOIN(vstore_half, LANES), _rte)(JOIN(convert_float, LANES)(values->all), 0, (half *)&bits); \
  ((global Unaligned *)to)->bits = bits;
#define WRITE_LANES_bfloat16(to, values)                                                           \
  for (int i = 0; i < LANES; i++)                                                                  \
    to[i] = TO_OUTPUT(values->lane[i]);

INLINE void write_lanes(global OUTPUT *to, const Values *values) {
#ifdef HALF_OUTPUT
  JOIN(WRITE_LANES_, HALF_OUTPUT)(to, values)
#else
  ((global Outputs *)to)->all = TO_OUTPUTS(values->all, LANES);
#endif
}

/* The offset of the last element of x. With no negative step, all before it can be
 * read. */
INLINE INDEX last_of_x(const Job *job) {
  INDEX last = (job->batches.count - 1) * job->batches.x + (job->groups.count - 1) * job->groups.x +
               (job->images.count - 1) * job->images.x + (job->inputs.count - 1) * job->inputs.x;
  UNROLLED(a, AXES) {
    last += (job->axes[a].size - 1) * job->axes[a].x;
  }
  return last;
}
