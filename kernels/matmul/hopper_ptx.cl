/* The instructions of hopper.cl: barriers in local memory, the copy engine, and `wgmma`. An address
 * of 32 bits is one in local memory. tensor_ptx.cl and wgmma.cl come before this file. */

#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))
#define PTX_HERE(...) asm volatile(__VA_ARGS__ : "memory")
#define SYNC_WARP PTX_HERE("bar.warp.sync -1;" : :)

/* The warp's number, in a way that tells the compiler that all its work-items have the same. */
INLINE uint own_warp(void) {
  uint warp = get_local_id(0) / 32;
  asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(warp));
  return warp;
}

/* With three teams each work-item starts with 168 registers. Those that only copy hand theirs on.
 */
#define SHED_REGISTERS PTX_HERE(HOPPER("setmaxnreg.dec.sync.aligned.u32 40;") : :)
#define CLAIM_REGISTERS                                                                            \
  PTX_HERE(HOPPER(".maxnreg 168") HOPPER("setmaxnreg.inc.sync.aligned.u32 232;") : :)

INLINE void open_barrier(uint barrier, uint arrivals) {
  PTX_HERE("mbarrier.init.shared.b64 [%0], %1;" : : "r"(barrier), "r"(arrivals));
}

INLINE void arrive_if(uint barrier, bool wanted) {
  PTX_HERE(IF_WANTED(1) "mbarrier.arrive.shared.b64 _, [%0]; }"
           :
           : "r"(barrier), "r"((uint)wanted));
}

/* The barrier then also waits for copies of so many bytes. */
INLINE void arrive_expecting(uint barrier, uint bytes) {
  PTX_HERE("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" : : "r"(barrier), "r"(bytes));
}

/* Waits until the barrier's last finished round has this parity. A new one's is 1. */
INLINE void await(uint barrier, uint parity) {
  PTX_HERE("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;"
           " @!p bra again; }"
           :
           : "r"(barrier), "r"(parity));
}

#define SET_FIELD(field, operands, ...)                                                            \
  PTX_HERE(HOPPER("tensormap.replace.tile." field " [%0], " operands ";")                          \
           :                                                                                       \
           : "r"(draft), __VA_ARGS__)
#define SET_WORD(field, ...) SET_FIELD(field ".shared::cta.b1024.b32", __VA_ARGS__)
#define SET_LONG(field, ...) SET_FIELD(field ".shared::cta.b1024.b64", __VA_ARGS__)
#define SET_AXIS(map, a)                                                                           \
  SET_WORD("global_dim", #a ", %1", "r"(map.sizes[a]));                                            \
  SET_WORD("box_dim", #a ", %1", "r"(map.box[a]));                                                 \
  SET_WORD("element_stride", #a ", %1", "r"(map.steps[a]));
#define SET_STRIDE(map, a) SET_LONG("global_stride", #a ", %1", "l"(map.strides[a]));

/* The engine's codes for what it copies. It rounds floats to TF32 on the way. */
#define AS_BITS(type) (sizeof(type) / 2)
#define AS_TF32 11

/* Before a work-item uses a map. Without the wait, its first copy may overtake the fence. */
INLINE void acquire_map(global const uchar *map) {
  PTX_HERE(HOPPER("{ .reg .b64 a; cvta.global.u64 a, %0;"
                  " fence.proxy.tensormap::generic.acquire.gpu [a], 128; }"
                  " cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;")
           :
           : "l"(map));
}

INLINE void prefetch_map(global const uchar *map) {
  PTX_HERE("{ .reg .b64 a; cvta.global.u64 a, %0; prefetch.tensormap [a]; }" : : "l"(map));
}

/* A warp writes a Map as the copy engine takes it, in 128 bytes at `to`. CUDA has the host do that,
 * but OpenCL tells the host no addresses. `draft` is 128 bytes of local memory. */
#define PUBLISH_MAP(to, map, array, type, row)                                                     \
  {                                                                                                \
    store_word(draft + 4 * LANE, 0);                                                               \
    SYNC_WARP;                                                                                     \
    if (LANE == 0) {                                                                               \
      SET_LONG("global_address", "%1", "l"(array));                                                \
      SET_WORD("rank", "%1", "n"(4));                                                              \
      SET_WORD("elemtype", "%1", "n"((int)(type)));                                                \
      SET_WORD("swizzle_mode", "%1", "n"((row) / 64 + 1));                                         \
      SET_AXIS(map, 0)                                                                             \
      SET_AXIS(map, 1)                                                                             \
      SET_AXIS(map, 2)                                                                             \
      SET_AXIS(map, 3)                                                                             \
      SET_AXIS(map, 4) SET_STRIDE(map, 0) SET_STRIDE(map, 1) SET_STRIDE(map, 2) SET_STRIDE(map, 3) \
    }                                                                                              \
    SYNC_WARP;                                                                                     \
    PTX_HERE(HOPPER("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu"    \
                    ".sync.aligned [%0], [%1], 128;")                                              \
             :                                                                                     \
             : "l"(to), "r"(draft));                                                               \
    acquire_map(to);                                                                               \
  }

#define BOX_OPERANDS "r"(slot), "l"(map), "r"(first), "r"(a), "r"(b), "r"(c), "r"(d)

/* Starts to copy the box at these coordinates. What lies outside the array comes as zeroes. */
INLINE void load_box(uint slot, global const uchar *map, int first, int a, int b, int c, int d,
                     uint barrier) {
  PTX_HERE("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
           " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];"
           :
           : BOX_OPERANDS, "r"(barrier));
}

/* The reverse, for what lies inside. It returns once the slot has been read. */
INLINE void store_box(uint slot, global const uchar *map, int first, int a, int b, int c, int d) {
  PTX_HERE("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group [%1, {%2, %3, %4, %5, %6}], [%0];"
           " cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
           :
           : BOX_OPERANDS);
}

INLINE void store_word(uint address, uint word) {
  PTX_HERE("st.shared.b32 [%0], %1;" : : "r"(address), "r"(word));
}

INLINE void store_pair(uint address, uint first, uint second) {
  PTX_HERE("st.shared.v2.b32 [%0], {%1, %2};" : : "r"(address), "r"(first), "r"(second));
}

INLINE float2 load_pair(uint address) {
  float first, second;
  PTX_HERE("ld.shared.v2.f32 {%0, %1}, [%2];" : "=f"(first), "=f"(second) : "r"(address));
  return (float2)(first, second);
}

/* As LOAD_MATRICES of tensor_ptx.cl, and its reverse. */
INLINE void load_rows(uint to[4], uint row) {
  PTX_HERE("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
           : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
           : "r"(row));
}

INLINE void store_rows(uint row, const uint from[4]) {
  PTX_HERE("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};"
           :
           : "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3]), "r"(row));
}

/* The larger, or NaN if `value` is. */
INLINE float at_least(float value, float least) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(least));
  return value;
}

INLINE uint to_halves(float low, float high) {
  uint both;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return FORMAT == BFLOAT16 ? to_bfloat16s(low, high) : both;
}
