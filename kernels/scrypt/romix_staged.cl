/* ROMix for r = 1 on a GPU, with one work-item a hash. See romix_common.cl.
 *
 * A work-item that moved its own 128-byte entry would need eight narrow requests. Instead entries
 * pass through rows of local memory: the group stores all of them at once, and eight neighbours
 * fetch each in one request.
 *
 * A tile's table is [entry][hash][8] of uint4. There and in the rows, an entry's i-th part lies at
 * i xor (hash % 8), so that the owners use different banks. Work-items read what others wrote, so a
 * launch only fills or only reads: `from` and `to` lie on one side of n.
 *
 * PTX  1 for the asynchronous copies of NVIDIA's Hopper. They bypass the registers, which saves
 *      power, and the card's power limit is what bounds this kernel. */

#define EIGHT(i) _Pragma("unroll") for (int i = 0; i < 8; i++)

#if PTX
/* The group stores `count` parts. The rows are in use until finish_store and a barrier. */
INLINE void start_store(global uint4 *to, local const uint4 *rows, uint count) {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
  barrier(CLK_LOCAL_MEM_FENCE);
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0;"
               "@p cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
               "cp.async.bulk.commit_group; }"
               :
               : "l"(to), "l"(rows), "r"(get_local_id(0) == 0 ? count * 16 : 0)
               : "memory");
}

INLINE void finish_store(void) {
  asm volatile("cp.async.bulk.wait_group.read 0;" : : : "memory");
}

/* Brings one part of each of eight entries to eight rows. */
INLINE void fetch(local uint4 *to, global const uint4 *parts, const uint *entries) {
  EIGHT(i) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "l"(to + i * 8), "l"(parts + (ulong)entries[i] * 8)
                 : "memory");
  }
  asm volatile("cp.async.wait_all;" : : : "memory");
}
#else
INLINE void start_store(global uint4 *to, local const uint4 *rows, uint count) {
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint own = get_local_id(0);
  to += own, rows += own;
  EIGHT(i) {
    if (own + i * GROUP < count)
      to[i * GROUP] = rows[i * GROUP];
  }
}

INLINE void finish_store(void) {}

INLINE void fetch(local uint4 *to, global const uint4 *parts, const uint *entries) {
  uint4 fetched[8];
  EIGHT(i) {
    fetched[i] = parts[(ulong)entries[i] * 8];
  }
  EIGHT(i) {
    to[i * 8] = fetched[i];
  }
}
#endif

INLINE void block_mix(uint *x) {
  mix_block(x, x + 16);
  mix_block(x + 16, x);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void romix_staged(ROMIX_PARAMETERS) {
  local uint4 rows[GROUP * 8] __attribute__((aligned(128)));
  local uint wanted[GROUP] __attribute__((aligned(16))); /* 32 bits of entries reach 512 GiB */
  const uint hash = get_local_id(0), hashes = TILE_HASHES, part = hash % 8;
  global uint4 *own = (global uint4 *)STATE_OF(hash);
  global uint4 *table = (global uint4 *)TILE_TABLE(STORED_ENTRIES);
  const uint pitch = tile * 8;

  uint x[32];
  EIGHT(i) {
    TO_WORDS(x, i, hash < hashes ? own[i] : (uint4)0);
  }

  global uint4 *next = table + (from + GAP - 1) / GAP * pitch;
  uint skipped = from % GAP;
  for (uint steps = min(to, n) - min(from, n); steps > 0; steps--) {
    finish_store();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (skipped == 0) {
      EIGHT(i) {
        rows[hash * 8 + (i ^ part)] = FROM_WORDS(x, i);
      }
    }
    start_store(next, rows, skipped == 0 ? hashes * 8 : 0);
    next += skipped == 0 ? pitch : 0;
    skipped = skipped + 1 == GAP ? 0 : skipped + 1;
    block_mix(x);
  }
  finish_store();

  global const uint4 *parts = table + part;
  for (uint steps = max(to, n) - max(from, n); steps > 0; steps--) {
    uint j = x[16] & (uint)(n - 1);
    /* A spare work-item asks for an entry of the last hash. */
    wanted[hash] = j / GAP * tile + min(hash, hashes - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint places[8];
    EIGHT(i) {
      places[i] = wanted[hash - part + i];
    }
    fetch(rows + (hash - part) * 8 + part, parts, places);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint entry[32];
    EIGHT(i) {
      TO_WORDS(entry, i, rows[hash * 8 + (i ^ part)]);
    }
    for (uint missing = j % GAP; missing > 0; missing--)
      block_mix(entry);
#pragma unroll
    for (int i = 0; i < 32; i++)
      x[i] ^= entry[i];
    block_mix(x);
  }

  if (hash < hashes) {
    EIGHT(i) {
      own[i] = FROM_WORDS(x, i);
    }
  }
}
