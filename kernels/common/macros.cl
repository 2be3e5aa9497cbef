/* What every array and convolution kernel starts from.
 *
 * INDEX  int, or long if an index could pass 2^31 */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define UINDEX JOIN(u, INDEX)
#define INLINE static inline __attribute__((always_inline))
#define OVERLOADED __attribute__((overloadable))
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

/* A work-group's number and a work-item's, in a launch that runtime/pieces.lua may have cut. The
 * global offset counts work-groups there, which keeps it within 32 bits. */
#define GROUP_NUMBER (get_group_id(0) + get_global_offset(0))
#define ITEM_NUMBER (GROUP_NUMBER * GROUP + get_local_id(0))

/* A kernel that takes a Job, as its first parameter, takes any views. Each pointer is to a whole
 * storage, and the job starts with a FIRST for each, which the core fills in: where the view's
 * first element is. plan/job.lua packs the rest by its declaration. The offset is in bytes, since
 * NVIDIA's compiler would add one in elements to every index anew. */
#define FIRST(name) long name##_first;
#define MOVE_TO_FIRST(name) name = (global void *)((global char *)name + job.name##_first);

/* The upper half of a product of 32 bits. PoCL's mul_hi takes twenty instructions. */
#if defined __x86_64__ || defined __aarch64__
#define MUL_HI(a, b) ((uint)((ulong)(uint)(a) * (uint)(b) >> 32))
#else
#define MUL_HI(a, b) mul_hi((uint)(a), (uint)(b))
#endif

/* A quotient of numbers under 2^12, where `reciprocal` is 2^24 over the divisor, rounded up. */
#define SMALL_QUOTIENT(number, reciprocal) MUL_HI((uint)(number) << 8, reciprocal)

/* C leaves the overflow of signed integers undefined. Unsigned ones wrap, with the same bits. */
#define WRAPPING(x) __builtin_choose_expr(sizeof(T) == 8, (ulong)(x), (uint)(x))

/* Fetches into a CPU's second-level cache. OpenCL's own prefetch() does nothing on PoCL. */
#if defined __x86_64__ || defined __aarch64__
#define FETCH_AHEAD(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#else
#define FETCH_AHEAD(address)
#endif

/* A function that is not inlined, so that its loops have all the registers. Without the second
 * attribute, clang would halve the vectors of AVX-512 in it. */
#if defined __clang__ && defined __x86_64__ && __clang_major__ >= 7
#define APART __attribute__((noinline, min_vector_width(512)))
#else
#define APART
#endif
