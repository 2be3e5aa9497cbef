/* What the 32 work-items of a warp do together, on NVIDIA's cards from Volta on. All of a group's
 * work-items reach each of these, so that barriers can stand in for them on other devices. */

#define WARP_ROOM

/* Stores to local memory before this are seen by the warp after it. */
#define SYNC_WARP asm volatile("bar.warp.sync -1;" : : : "memory");

#define SHUFFLE_WORD(word, lane)                                                                   \
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"((uint)(lane)));

/* Sets a bit for each lane in which the condition holds. */
#define BALLOT(bits, condition)                                                                    \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"           \
               : "=r"(bits)                                                                        \
               : "r"((uint)(condition)));

/* The lanes that agree in one bit. */
#define AGREEING(name, bit)                                                                        \
  "and.b32 t, %2, " bit "; setp.ne.u32 p, t, 0; vote.sync.ballot.b32 " name ", p, -1;"             \
  "@!p not.b32 " name ", " name ";"

/* Sets a bit for each lane whose byte equals this one's. */
#define MATCH_BYTE(bits, byte)                                                                     \
  bits = ~0u;                                                                                      \
  UNROLLED(pair, 4)                                                                                \
    asm volatile("{ .reg .pred p; .reg .b32 t, a, b;" AGREEING("a", "%3")                          \
                     AGREEING("b", "%4") "lop3.b32 %0, %1, a, b, 0x80; }"                          \
                 : "=r"(bits)                                                                      \
                 : "r"(bits), "r"(byte), "r"(1u << 2 * pair), "r"(2u << 2 * pair));

/* Byte `number` of a word, counted round. */
INLINE uint byte_of(uint word, uint number) {
  uint byte;
  asm("prmt.b32 %0, %1, 0, %2;" : "=r"(byte) : "r"(word), "r"(0x4440 | number % 4));
  return byte;
}

/* Loads and stores of words that other groups are using. Each is whole, and orders no other. */
INLINE uint OVERLOADED peek(global const uint *from) {
  uint word;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(from));
  return word;
}

INLINE ulong OVERLOADED peek(global const ulong *from) {
  ulong word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from));
  return word;
}

INLINE void OVERLOADED post(global uint *to, uint word) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" : : "l"(to), "r"(word));
}

INLINE void OVERLOADED post(global ulong *to, ulong word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(to), "l"(word));
}

/* Ends the launch with an error. */
#define GIVE_UP asm volatile("trap;");
