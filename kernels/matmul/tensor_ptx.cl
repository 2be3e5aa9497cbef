/* Fetching and converting for tensor.cl, on NVIDIA's cards from Ampere on.
 *
 * ARCHITECTURE  8 for Ampere and Ada, 9 for Hopper, and so on */

#define ENGINE_ROOM 0
#define ALIGNED_FOR_SWIZZLE __attribute__((aligned(1024)))

/* Keeps the compiler from working a pointer out anew, in five instructions, at each use. */
#define SETTLE(pointer) asm("" : "+l"(pointer))
#define SETTLE_WORD(word) asm volatile("" : "+r"(word))

#define IF_WANTED(operand) "{ .reg .pred p; setp.ne.u32 p, %" #operand ", 0; @p "

/* Loads that come before this are issued before it. To save registers, the compiler would put them
 * off until after the products that they should overlap. It still does so with `ld.global.nc`. */
#define ISSUE_LOADS asm volatile("bar.warp.sync -1;" : : : "memory")

/* These give zeroes for what is not wanted, and make no branch. */
INLINE uint fetch_element(global const INPUT *from, bool wanted) {
  uint bits = 0;
#ifdef HALVES
  asm volatile(IF_WANTED(2) "ld.global.u16 %0, [%1]; }"
               : "+r"(bits)
               : "l"(from), "r"((uint)wanted));
#else
  asm volatile(IF_WANTED(2) "ld.global.b32 %0, [%1]; }"
               : "+r"(bits)
               : "l"(from), "r"((uint)wanted));
#endif
  return bits;
}

INLINE void fetch_chunk(uint to[4], global const WEIGHT *from, bool wanted) {
  to[0] = to[1] = to[2] = to[3] = 0;
  asm volatile(IF_WANTED(5) "ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; }"
               : "+r"(to[0]), "+r"(to[1]), "+r"(to[2]), "+r"(to[3])
               : "l"(from), "r"((uint)wanted));
}

/* Of 16 bytes, or of 8. */
INLINE void start_copy(local INPUT *to, global const INPUT *from, int count, bool wanted) {
  if (count * sizeof(INPUT) == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "l"(to), "l"(from), "r"(wanted ? 16 : 0)
                 : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;"
                 :
                 : "l"(to), "l"(from), "r"(wanted ? 8 : 0)
                 : "memory");
}

/* Four matrices of 8 rows of 8 halves, whose rows the work-items of a warp name in turn. Each gets
 * one word of each matrix, or of its transpose. */
#define LDMATRIX(how, to, row_of)                                                                  \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];"           \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                                \
               : "l"(row_of((int)get_local_id(0) % 32))                                            \
               : "memory")
#define LOAD_MATRICES(to, row_of) LDMATRIX("", to, row_of)
#define LOAD_TURNED_MATRICES(to, row_of) LDMATRIX(".trans", to, row_of)

#define COMMIT_COPIES asm volatile("cp.async.commit_group;" : : : "memory")
#define WAIT_FOR_COPIES(pending) asm volatile("cp.async.wait_group %0;" : : "n"(pending) : "memory")

/* The nearest number that stays finite as a bfloat16, for NaN too. */
INLINE float bound(float value) {
#if ARCHITECTURE >= 9
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(LARGEST_BFLOAT16));
  return value;
#else
  return fmin(fmax(value, -LARGEST_BFLOAT16), LARGEST_BFLOAT16);
#endif
}

INLINE uint to_tf32(uint bits) {
  uint rounded;
#if ARCHITECTURE >= 9
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
#endif
  return rounded;
}

INLINE uint to_bfloat16s(float low, float high) {
  uint both;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
}

INLINE uint pair_halves(uint low, uint high) {
  uint both;
  asm("prmt.b32 %0, %1, %2, 0x5410;" : "=r"(both) : "r"(low), "r"(high));
  return both;
}

#define MMA(shape, type)                                                                           \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "            \
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                              \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                             \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

/* d += a * b for 16 pixels, a slice and 8 channels. */
INLINE void mma(float *d, const uint *a, const uint *b, int format) {
  if (format == FLOAT16)
    MMA("m16n8k16", "f16");
  else if (format == BFLOAT16)
    MMA("m16n8k16", "bf16");
  else
    MMA("m16n8k8", "tf32");
}
