/* ROMix on a GPU with one work-item a hash, and X in local memory. See romix_common.cl.
 *
 * It needs none of the trades that bound romix_quad.cl, but 256r bytes of local memory a hash: X,
 * and the entry that is being fetched or recomputed. So it is for cards that have much of that.
 *
 * BlockMix would move the blocks. Here each result takes its input's place instead, and the order
 * is tracked: block k lies in slot k * stride mod (2r - 1), the last one stays last, and each mix
 * doubles the stride.
 *
 * A tile's table is [entry][hash][block][4] of uint4. Four neighbours move each block together,
 * between two cores, since no other warp is there to hide the wait. Local memory is [slot][4][hash]
 * of uint4, in rows of odd length, so that those four do not meet in a bank. A launch only fills or
 * only reads.
 *
 * TILE  the most hashes a group: a multiple of 8, up to GROUP
 * PTX   1 for NVIDIA's shuffles and asynchronous copies, with each warp at its own pace */

#define LAST (2 * R - 1)
#define FOUR(i) _Pragma("unroll") for (int i = 0; i < 4; i++)
#define OWN ((uint)get_local_id(0))
#define ROW (TILE + 1)
#define PART(blocks, slot, i, hash) ((blocks) + (slot)*4 * ROW + (hash))[(i)*ROW]
#define READER min(OWN, (uint)TILE) /* spare work-items read a row's spare end */
#define NOTHING 0xFFFFFFFFu

/* The cores between the request for a block and its use. */
#define LEAD 3

#if PTX
INLINE void meet(void) {
  asm volatile("bar.warp.sync 0xffffffff;" : : : "memory");
}

/* Gives each of four neighbours the values of all four. Returns whether any work-item that meets
 * this one is `active`. */
INLINE bool share(uint *values, uint value, bool active, local uint *board) {
  FOUR(i) {
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 0x1c1f, 0xffffffff;"
                 : "=r"(values[i])
                 : "r"(value), "r"(i));
  }
  uint any = active;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.any.pred p, p, 0xffffffff;"
               "selp.u32 %0, 1, 0, p; }"
               : "+r"(any));
  meet();
  return any;
}

INLINE void start_fetch(bool wanted, local uint4 *to, global const uint4 *from) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0;"
               "@p cp.async.cg.shared.global.L2::256B [%0], [%1], 16; }"
               :
               : "l"(to), "l"(from), "r"((uint)wanted)
               : "memory");
}

#define END_BLOCK() asm volatile("cp.async.commit_group;" : : : "memory")
#define AWAIT_ALL_BUT(blocks) asm volatile("cp.async.wait_group %0;" : : "n"(blocks) : "memory")
#else
INLINE void meet(void) {
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE bool share(uint *values, uint value, bool active, local uint *board) {
  board[OWN] = value, board[GROUP + OWN] = active;
  meet();
  FOUR(i) {
    values[i] = board[(OWN & ~3u) + i];
  }
  uint any = 0;
  for (int i = 0; i < GROUP; i++)
    any |= board[GROUP + i];
  return any;
}

INLINE void start_fetch(bool wanted, local uint4 *to, global const uint4 *from) {
  if (wanted)
    *to = *from;
}

#define END_BLOCK()
#define AWAIT_ALL_BUT(blocks)
#endif

/* What one BlockMix works on: blocks = BlockMix(blocks xor (other and mask)), if `active`. */
typedef struct {
  local uint4 *blocks, *other;
  uint stride, other_stride, mask;
  bool active;
  /* This work-item's parts of the four neighbours' entries in the table. */
  global uint4 *stored[4];
  uint limits[4]; /* 2r if it moves, or 0 */
} Pass;

INLINE uint add_slots(uint slot, uint stride) {
  return min(slot + stride, slot + stride - LAST);
}

INLINE void read_sum(uint *words, const Pass *pass, uint slot, uint other_slot) {
  FOUR(i) {
    TO_WORDS(words, i,
             PART(pass->blocks, slot, i, READER) ^
                 (PART(pass->other, other_slot, i, READER) & pass->mask));
  }
}

INLINE void store_block(const Pass *pass, uint block, uint slot) {
  FOUR(i) {
    if (block < pass->limits[i])
      pass->stored[i][block * 4] = PART(pass->blocks, slot, OWN % 4, (OWN & ~3u) + i);
  }
}

/* The last block is needed first, so the others' `rank` is one more than their number. */
INLINE void fetch_block(const Pass *pass, uint block, uint rank) {
  FOUR(i) {
    start_fetch(rank < pass->limits[i], &PART(pass->other, block, OWN % 4, (OWN & ~3u) + i),
                pass->stored[i] + block * 4);
  }
  END_BLOCK();
}

/* Meanwhile it stores the blocks as they were if `filling`, and otherwise fetches the other. */
INLINE void block_mix(const Pass *pass, bool filling) {
  if (filling) {
    meet();
    store_block(pass, 0, 0);
  } else {
    fetch_block(pass, LAST, 0);
#pragma unroll
    for (int block = 0; block <= LEAD; block++)
      fetch_block(pass, block, block + 1);
    AWAIT_ALL_BUT(LEAD);
    meet();
  }
  uint x[16], input[16], slot = 0, other_slot = 0;
  read_sum(x, pass, LAST, LAST);
  read_sum(input, pass, 0, 0);
#pragma unroll 2
  for (int block = 0; block <= LAST; block++) {
    const uint place = slot;
    slot = block + 1 < LAST ? add_slots(slot, pass->stride) : LAST;
    other_slot = block + 1 < LAST ? add_slots(other_slot, pass->other_stride) : LAST;
    if (filling) {
      meet();
      store_block(pass, block + 1, slot);
    } else {
      fetch_block(pass, block + 1 + LEAD, block + 2 + LEAD);
      AWAIT_ALL_BUT(LEAD);
      meet();
    }
    uint coming[16]; /* read before the core, which hides the wait */
    read_sum(coming, pass, slot, other_slot);
    meet(); /* not needed, but NVIDIA's compiler then finds an order that is 2% quicker */
    mix_block(x, input);
    FOUR(i) {
      if (pass->active)
        PART(pass->blocks, place, i, OWN) = FROM_WORDS(x, i);
      TO_WORDS(input, i, FROM_WORDS(coming, i));
    }
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void romix_local(ROMIX_PARAMETERS) {
  local uint4 memory[16 * R * ROW];
#if PTX
  local uint *board = 0;
#else
  local uint board[2 * GROUP];
#endif
  local uint4 *x = memory, *entry = memory + 8 * R * ROW;
  const uint hashes = TILE_HASHES, first_of_four = OWN & ~3u;
  const bool has_hash = OWN < hashes;
  global uint4 *own = (global uint4 *)STATE_OF(OWN);
  global uint4 *table =
      (global uint4 *)TILE_TABLE(STORED_ENTRIES) + first_of_four * 8 * R + OWN % 4;
  const uint pitch = tile * 8 * R;

  for (int i = 0; has_hash && i < 8 * R; i++)
    PART(x, i / 4, i % 4, OWN) = own[i];
  uint stride = 1;
  Pass pass;

  global uint4 *next = table + (from + GAP - 1) / GAP * pitch;
  uint skipped = from % GAP;
  pass.blocks = pass.other = x, pass.other_stride = pass.mask = 0, pass.active = has_hash;
  for (uint steps = min(to, n) - min(from, n); steps > 0; steps--) {
    FOUR(i) {
      pass.limits[i] = skipped == 0 && first_of_four + i < hashes ? 2 * R : 0;
      pass.stored[i] = next + i * 8 * R;
    }
    pass.stride = stride;
    block_mix(&pass, true);
    stride = add_slots(stride, stride);
    next += skipped == 0 ? pitch : 0;
    skipped = skipped + 1 == GAP ? 0 : skipped + 1;
  }

  /* Every pass mixes once: the entry while it is not yet the wanted one, and then X. So each hash
   * goes at its own pace. */
  const uint inverse = INVERSE_OF_GAP;
  uint steps = has_hash ? max(to, n) - max(from, n) : 0, passes = 0;
  for (pass.other = entry;;) {
    uint wanted = NOTHING, four_wanted[4];
    if (passes == 0 && steps > 0) {
      const uint2 place = place_of(PART(x, LAST, 0, OWN).x & (uint)(n - 1), GAP, inverse);
      wanted = place.x, passes = place.y + 1, pass.other_stride = 1;
    }
    if (!share(four_wanted, wanted, steps > 0, board))
      break;
    FOUR(i) {
      pass.limits[i] = four_wanted[i] != NOTHING ? 2 * R : 0;
      pass.stored[i] = table + (ulong)four_wanted[i] * pitch + i * 8 * R;
    }
    const bool is_last = passes == 1;
    pass.active = passes > 0;
    pass.blocks = is_last ? x : entry;
    pass.stride = is_last ? stride : pass.other_stride;
    pass.mask = is_last ? ~0u : 0;
    block_mix(&pass, false);
    stride = is_last ? add_slots(stride, stride) : stride;
    pass.other_stride = add_slots(pass.other_stride, pass.other_stride);
    steps -= is_last;
    passes -= passes > 0;
  }

  for (uint block = 0, slot = 0; has_hash && block <= LAST; block++) {
    FOUR(i) {
      own[block * 4 + i] = PART(x, slot, i, OWN);
    }
    slot = block + 1 < LAST ? add_slots(slot, stride) : LAST;
  }
}
