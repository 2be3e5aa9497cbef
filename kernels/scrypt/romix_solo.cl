/* ROMix for r = 1 on a GPU with little memory: a large gap, and one work-item a hash. See
 * romix_common.cl.
 *
 * Every pass mixes once: towards a missing entry or, as the last of a step, for the next X. So each
 * hash goes at its own pace. In nearly every pass some hash of a warp needs a new entry, and a
 * fetch takes as long as a pass. That hash therefore sits one pass out, and the others go on.
 *
 * A tile's table is [entry][hash][8] of uint4. */

#define EIGHT(i) _Pragma("unroll") for (int i = 0; i < 8; i++)

INLINE void block_mix(uint4 *parts) {
  uint x[32];
  EIGHT(i) {
    TO_WORDS(x, i, parts[i]);
  }
  mix_block(x, x + 16);
  mix_block(x + 16, x);
  EIGHT(i) {
    parts[i] = FROM_WORDS(x, i);
  }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void romix_solo(ROMIX_PARAMETERS) {
  const uint hash = get_local_id(0), pitch = tile * 8;
  if (hash >= TILE_HASHES)
    return;
  global uint4 *own = (global uint4 *)STATE_OF(hash);
  global uint4 *table = (global uint4 *)TILE_TABLE(STORED_ENTRIES) + hash * 8;

  uint4 x[8], mixing[8], fetched[8];
  EIGHT(i) {
    x[i] = own[i];
  }

  global uint4 *next = table + (from + GAP - 1) / GAP * pitch;
  uint skipped = from % GAP;
  for (uint steps = min(to, n) - min(from, n); steps > 0; steps--) {
    if (skipped == 0) {
      EIGHT(i) {
        next[i] = x[i];
      }
      next += pitch;
    }
    skipped = skipped + 1 == GAP ? 0 : skipped + 1;
    block_mix(x);
  }

  EIGHT(i) {
    mixing[i] = fetched[i] = x[i];
  }
  const uint inverse = INVERSE_OF_GAP;
  uint passes = 0; /* left in this step */
  bool has_fetched = false;
  for (uint steps = max(to, n) - max(from, n); steps > 0;) {
    const uint2 place = place_of(x[4].x & (uint)(n - 1), GAP, inverse);
    const uint4 last = passes == 1 ? ~0u : 0;
    EIGHT(i) {
      mixing[i] = (has_fetched ? fetched[i] : mixing[i]) ^ (x[i] & last);
    }
    has_fetched = passes == 0;
    if (has_fetched) {
      EIGHT(i) {
        fetched[i] = table[(ulong)place.x * pitch + i];
      }
    }
    block_mix(mixing);
    EIGHT(i) {
      x[i] = bitselect(x[i], mixing[i], last);
    }
    steps -= passes == 1;
    passes = has_fetched ? place.y + 1 : passes - 1;
  }

  EIGHT(i) {
    own[i] = x[i];
  }
}
