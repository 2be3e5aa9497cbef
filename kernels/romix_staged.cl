/* ROMix for r = 1 on a GPU, with one work-item a hash. See romix_common.cl.
 *
 * A work-item that fetched its own 128-byte entry would need eight narrow requests. Instead eight
 * neighbours move each entry in one, and hand it over in local memory, whose rows are padded so
 * that the owners read them from different banks.
 *
 * A tile's table is [entry][hash][8] of uint4. Work-items read what others wrote, so a launch
 * only fills or only reads: `from` and `to` lie on one side of n. */

#define EIGHT(i) _Pragma("unroll") for (int i = 0; i < 8; i++)

INLINE void block_mix(uint *x) {
  mix_block(x, x + 16);
  mix_block(x + 16, x);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void romix_staged(ROMIX_PARAMETERS) {
  local uint4 rows[GROUP][9];
  local uint wanted[GROUP] __attribute__((aligned(16))); /* 32 bits of entries reach 512 GiB */
  const uint hash = get_local_id(0), hashes = TILE_HASHES;
  /* This work-item moves one part of the entries of eight hashes. */
  const uint part = hash % 8, first_served = hash / 8;
  global uint4 *own = (global uint4 *)STATE_OF(hash);
  global uint4 *entries = (global uint4 *)TILE_TABLE(STORED_ENTRIES) + part;
  const uint pitch = tile * 8;

  uint x[32];
#define GET(words, i) (uint4)(words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3])
#define PUT(words, i, value)                                                                       \
  {                                                                                                \
    uint4 four = value;                                                                            \
    words[4 * i] = four.x, words[4 * i + 1] = four.y;                                              \
    words[4 * i + 2] = four.z, words[4 * i + 3] = four.w;                                          \
  }
#define SERVED(i) (first_served + (i) * (GROUP / 8))
  EIGHT(i) {
    PUT(x, i, hash < hashes ? own[i] : (uint4)0);
  }

  global uint4 *next = entries + first_served * 8 + (from + GAP - 1) / GAP * pitch;
  uint skipped = from % GAP;
  for (uint steps = min(to, n) - min(from, n); steps > 0; steps--) {
    if (skipped == 0) {
      EIGHT(i) {
        rows[hash][i] = GET(x, i);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (skipped == 0) {
      EIGHT(i) {
        if (SERVED(i) < hashes)
          next[i * GROUP] = rows[SERVED(i)][part];
      }
      next += pitch;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    skipped = skipped + 1 == GAP ? 0 : skipped + 1;
    block_mix(x);
  }

  for (uint steps = max(to, n) - max(from, n); steps > 0; steps--) {
    uint j = x[16] & (uint)(n - 1);
    /* A spare work-item asks for an entry of the last hash. */
    wanted[hash] = j / GAP * tile + min(hash, hashes - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 fetched[8];
    EIGHT(i) {
      fetched[i] = entries[(ulong)wanted[hash / 8 * 8 + i] * 8];
    }
    EIGHT(i) {
      rows[hash / 8 * 8 + i][part] = fetched[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint entry[32];
    EIGHT(i) {
      PUT(entry, i, rows[hash][i]);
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
      own[i] = GET(x, i);
    }
  }
}
