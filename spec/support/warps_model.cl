/* kernels/array/warps.cl with local memory and barriers, for devices that have no warps. */

#define WARP_ROOM local uint traded[GROUP];
#define SYNC_WARP barrier(CLK_LOCAL_MEM_FENCE);
#define GIVE_UP (void)0;

#define TRADE(word)                                                                                \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  traded[get_local_id(0)] = word;                                                                  \
  barrier(CLK_LOCAL_MEM_FENCE);
#define TRADED(lane) traded[get_local_id(0) / 32 * 32 + (uint)(lane) % 32]

#define SHUFFLE_WORD(word, lane)                                                                   \
  { TRADE(word) word = TRADED(lane); }

#define LANES_WHERE(bits, word, wanted)                                                            \
  {                                                                                                \
    TRADE(word)                                                                                    \
    bits = 0;                                                                                      \
    for (uint other = 0; other < 32; other++)                                                      \
      bits |= (uint)(TRADED(other) == (wanted)) << other;                                          \
  }
#define BALLOT(bits, condition) LANES_WHERE(bits, (condition) != 0, 1)
#define MATCH_BYTE(bits, byte) LANES_WHERE(bits, byte, byte)

#define byte_of(word, number) ((uint)(word) >> (number) % 4 * 8 & 255)

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define peek(from) atom_add(from, 0)
#define post(to, word) atom_xchg(to, word)
