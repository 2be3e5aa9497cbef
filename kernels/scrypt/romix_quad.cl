/* ROMix on a GPU with four work-items a hash, and X in their registers. See romix_common.cl.
 *
 * For r = 8 a card holds too few tables to keep busy with one work-item a hash. Here each does one
 * of the four quarter-rounds, and they trade three words after every round.
 *
 * A tile's table is [entry][hash][block][lane] of uint4, so that four neighbours fetch 64 adjacent
 * bytes together.
 *
 * PTX  1 to trade by NVIDIA's warp shuffle, 0 to trade through local memory */

#if PTX
#define BOARD_ROWS 1

INLINE uint from_lane(uint value, uint lane, local uint *board) {
  uint result;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 0x1c1f, 0xffffffff;"
               : "=r"(result)
               : "r"(value), "r"(lane));
  return result;
}

#define TRADE(x, i, y, j, z, k)                                                                    \
  (x = from_lane(x, get_local_id(0) + i, board), y = from_lane(y, get_local_id(0) + j, board),     \
   z = from_lane(z, get_local_id(0) + k, board))

/* Of the work-items that trade in step with this one: here, its warp. */
INLINE bool any_of_us(bool condition, local uint *board) {
  uint result;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, 0xffffffff;"
               "selp.u32 %0, 1, 0, p; }"
               : "=r"(result)
               : "r"((uint)condition));
  return result;
}
#else
/* In 32 bits: PoCL 7 with AVX2 gets the same index wrong as a size_t. */
#define OWN ((uint)get_local_id(0))
#define NEIGHBOUR(lane) (OWN ^ (OWN ^ (lane)) % 4)

/* The board has a row for from_lane, three for a core's even trades and three for its odd ones.
 * Another row's barrier lies between a row's reads and its next write, so a trade needs only one.
 * With two, Intel's compiler for CPUs crashes. */
#define BOARD_ROWS 7

INLINE uint from_lane(uint value, uint lane, local uint *board) {
  board[OWN] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  return board[NEIGHBOUR(lane)];
}

#define TRADE(x, i, y, j, z, k)                                                                    \
  side ^= 1;                                                                                       \
  board[(3 * side + 1) * GROUP + OWN] = x;                                                         \
  board[(3 * side + 2) * GROUP + OWN] = y;                                                         \
  board[(3 * side + 3) * GROUP + OWN] = z;                                                         \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  x = board[(3 * side + 1) * GROUP + NEIGHBOUR(OWN + i)];                                          \
  y = board[(3 * side + 2) * GROUP + NEIGHBOUR(OWN + j)];                                          \
  z = board[(3 * side + 3) * GROUP + NEIGHBOUR(OWN + k)]

INLINE bool any_of_us(bool condition, local uint *board) {
  if (OWN == 0)
    board[0] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_or(board, condition);
  barrier(CLK_LOCAL_MEM_FENCE);
  bool result = board[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  return result;
}
#endif

#define BLOCKS (2 * R)
#define EACH_BLOCK(i) _Pragma("unroll") for (int i = 0; i < BLOCKS; i++)

INLINE uint4 core(uint4 input, local uint *board) {
  uint a = input.x, b = input.y, c = input.z, d = input.w, side = 0;
#if PTX
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int round = 0; round < 8; round += 2) {
    DOUBLE_ROUND_IN_LANES(a, b, c, d, TRADE);
  }
  return input + (uint4)(a, b, c, d);
}

INLINE void block_mix(uint4 *x, local uint *board) {
  uint4 mixed[BLOCKS], last = x[BLOCKS - 1];
  EACH_BLOCK(i) {
    mixed[MIXED_PLACE(i, R)] = last = core(last ^ x[i], board);
  }
  EACH_BLOCK(i) {
    x[i] = mixed[i];
  }
}

#define INTEGERIFY(x) (from_lane(x[BLOCKS - 1].s0, 0, board) & (uint)(n - 1))

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void romix_quad(ROMIX_PARAMETERS) {
  local uint board[BOARD_ROWS * GROUP];
  const uint lane = get_local_id(0) % 4;
  /* Spare work-items must trade along, but touch no global memory. */
  const bool spare = get_local_id(0) / 4 >= TILE_HASHES;
  const uint hash = min((uint)get_local_id(0) / 4, TILE_HASHES - 1);
  global uint *own = STATE_OF(hash);
  global uint4 *table = (global uint4 *)TILE_TABLE(STORED_ENTRIES) + hash * 4 * BLOCKS + lane;
  const uint pitch = tile * 4 * BLOCKS;

  uint4 x[BLOCKS];
  EACH_BLOCK(i) {
    x[i] = spare ? 0
                 : (uint4)(own[16 * i + EVEN_WORD(lane, 0)], own[16 * i + EVEN_WORD(lane, 1)],
                           own[16 * i + EVEN_WORD(lane, 2)], own[16 * i + EVEN_WORD(lane, 3)]);
  }

  global uint4 *next = table + (from + GAP - 1) / GAP * pitch;
  uint skipped = from % GAP;
  for (uint steps = min(to, n) - min(from, n); steps > 0; steps--) {
    if (skipped == 0) {
      if (!spare) {
        EACH_BLOCK(i) {
          next[4 * i] = x[i];
        }
      }
      next += pitch;
    }
    skipped = skipped + 1 == GAP ? 0 : skipped + 1;
    block_mix(x, board);
  }

  uint steps = max(to, n) - max(from, n);
#if GAPPED
  /* Every pass mixes once: towards a missing entry, or for a step. So each hash goes at its own
   * pace, and none waits for a neighbour whose entry is further from a stored one. */
  uint4 entry[BLOCKS];
  EACH_BLOCK(i) {
    entry[i] = x[i];
  }
  uint missing = 0;
  for (bool stepped = true; any_of_us(steps > 0, board);) {
    uint j = INTEGERIFY(x);
    if (stepped && steps > 0 && !spare) {
      missing = j % GAP;
      EACH_BLOCK(i) {
        entry[i] = table[(ulong)(j / GAP) * pitch + 4 * i];
      }
    }
    stepped = missing == 0 && steps > 0;
    missing -= missing > 0;
    steps -= stepped;
    const uint4 mask = stepped ? ~0u : 0;
    EACH_BLOCK(i) {
      entry[i] ^= x[i] & mask;
    }
    block_mix(entry, board);
    EACH_BLOCK(i) {
      x[i] = bitselect(x[i], entry[i], mask);
    }
  }
#else
  for (; steps > 0; steps--) {
    global const uint4 *entry = table + (ulong)INTEGERIFY(x) * pitch;
    if (!spare) {
      EACH_BLOCK(i) {
        x[i] ^= entry[4 * i];
      }
    }
    block_mix(x, board);
  }
#endif

  if (!spare) {
    EACH_BLOCK(i) {
      own[16 * i + EVEN_WORD(lane, 0)] = x[i].x;
      own[16 * i + EVEN_WORD(lane, 1)] = x[i].y;
      own[16 * i + EVEN_WORD(lane, 2)] = x[i].z;
      own[16 * i + EVEN_WORD(lane, 3)] = x[i].w;
    }
  }
}
