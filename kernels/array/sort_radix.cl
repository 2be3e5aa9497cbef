/* A stable radix sort of long rows, a byte at a time from the lowest. See tickets.cl and
 * sort_keys.cl.
 *
 * One kernel counts each row's digits for all passes. A pass then reads and writes each key once,
 * as in the Onesweep of Adinets and Merrill. A work-group orders a tile of GROUP * ITEMS in local
 * memory, and learns where each digit's keys go from the notes of the tiles before.
 *
 * A note has a tile's count of a digit with COUNTED, and later with PLACED where those keys end in
 * the row. `notes` is [2][row][tile][digit], and each pass clears the half that the next one uses.
 * `totals` is [row][pass][digit], and then a counter of tickets for each pass.
 *
 * A group has a work-item for each digit.
 *
 * ITEMS */

#define DIGITS GROUP
#define LOOKS 4 /* notes that a work-item has in flight */
#define PASSES ((int)sizeof(BITS))
#define TILE (GROUP * ITEMS)
#define COUNTED (1u << 30)
#define PLACED (1u << 31)
#define DIGIT_OF(key, pass) byte_of(PASSES == 8 && (pass) >= 4 ? (ulong)(key) >> 32 : (key), pass)

typedef struct {
  FIRST(from)
  FIRST(from_places)
  FIRST(to)
  FIRST(to_places)
  FIRST(totals)
  FIRST(notes)
  INDEX length, tiles; /* of a row */
  INDEX counters;      /* work-groups that count a row */
  INDEX pass, descends, gives_values;
  Walk rows; /* in the results and in x, which the last pass writes and the first reads */
} Job;

#define RADIX_PARAMETERS                                                                           \
  Job job, global const BITS *from, global const uint *from_places, global BITS *to,               \
      global uint *to_places, global uint *totals, global uint *notes

KERNEL array_radix_clear(RADIX_PARAMETERS) {
  MOVE_TO_FIRST(totals)
  if (ITEM_NUMBER < (job.rows.count * DIGITS + 1) * PASSES)
    totals[ITEM_NUMBER] = 0;
}

INLINE void count_digits(local uint *counts, KEY key) {
  UNROLLED(pass, PASSES)
    atomic_inc(counts + pass * DIGITS + DIGIT_OF(key, pass));
}

KERNEL array_radix_count(RADIX_PARAMETERS) {
  MOVE_TO_FIRST(from)
  MOVE_TO_FIRST(totals)
  MOVE_TO_FIRST(notes)
  local uint counts[PASSES * DIGITS];
  const uint id = get_local_id(0), row = (uint)GROUP_NUMBER / job.counters;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.rows, row, places)
  from += places[1];
  for (uint i = id; i < PASSES * DIGITS; i += GROUP)
    counts[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint tile = (uint)GROUP_NUMBER % job.counters; tile < job.tiles; tile += job.counters) {
    const uint first = tile * TILE + id;
    notes[((size_t)row * job.tiles + tile) * DIGITS + id] = 0;
    if (tile + 1 < job.tiles) {
      BITS own[ITEMS];
      UNROLLED(item, ITEMS)
        own[item] = (from + first)[item * GROUP];
      UNROLLED(item, ITEMS)
        count_digits(counts, to_key(own[item], job.descends));
    } else {
      for (uint i = first; i < job.length; i += GROUP)
        count_digits(counts, to_key(from[i], job.descends));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = id; i < PASSES * DIGITS; i += GROUP)
    if (counts[i] > 0)
      atomic_add(totals + row * (PASSES * DIGITS) + i, counts[i]);
}

/* Where the keys of a digit end that the tiles before this note's have. */
INLINE uint look_back(global uint *note, uint before) {
  uint sum = 0;
  for (int looks = 0;; looks++) {
    uint seen[LOOKS];
    UNROLLED(i, LOOKS)
      seen[i] = peek(note - min(i + 1u, before) * DIGITS);
    bool goes_on = true;
    UNROLLED(i, LOOKS) {
      goes_on &= seen[i] != 0;
      if (goes_on && seen[i] >= PLACED)
        return sum + seen[i] - PLACED;
      if (goes_on)
        sum += seen[i] - COUNTED, note -= DIGITS, before--;
    }
    BE_PATIENT(looks)
  }
}

KERNEL array_radix_pass(RADIX_PARAMETERS) {
  MOVE_TO_FIRST(from)
  MOVE_TO_FIRST(from_places)
  MOVE_TO_FIRST(to)
  MOVE_TO_FIRST(to_places)
  MOVE_TO_FIRST(totals)
  MOVE_TO_FIRST(notes)
  WARP_ROOM
  local BITS keys[TILE];
  local uint origins[PLACES ? TILE : 1];
  local uint next[WARPS][DIGITS]; /* a warp's counts, and then where its next key of a digit goes */
  local uint shifts[DIGITS];      /* from a key's place in the tile to that in the row */
  local uint2 warp_sums[WARPS];
  const uint id = get_local_id(0), lane = id % 32, warp = id / 32, pass = job.pass;
  UNROLLED(i, DIGITS / 32)
    next[warp][i * 32 + lane] = 0;
  TAKE_TICKET(number, totals + job.rows.count * (PASSES * DIGITS) + pass)
  const uint row = number / job.tiles, tile = number - row * job.tiles;
  const uint count = min(job.length - tile * TILE, (uint)TILE), first = warp * (32 * ITEMS) + lane;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.rows, row, places)
  const INDEX between = row * job.length;
  from += (pass == 0 ? places[1] : between) + (INDEX)tile * TILE,
      from_places += between + tile * TILE;

  /* What the last tile lacks is filled with the greatest key, which a stable sort leaves at its
   * end. */
  KEY own[ITEMS];
  uint own_origins[ITEMS];
#define LOAD_TILE(own, from)                                                                       \
  if (count == TILE) {                                                                             \
    UNROLLED(item, ITEMS)                                                                          \
      own[item] = (from + first)[item * 32];                                                       \
  } else {                                                                                         \
    UNROLLED(item, ITEMS)                                                                          \
      own[item] = from[min(first + item * 32, count - 1)];                                         \
  }
  LOAD_TILE(own, from)
  if (pass == 0) {
    UNROLLED(item, ITEMS)
      own[item] = to_key(own[item], job.descends),
      own_origins[item] = tile * TILE + first + item * 32;
  } else if (PLACES) {
    LOAD_TILE(own_origins, from_places)
  }
  if (count < TILE) {
    UNROLLED(item, ITEMS)
      own[item] = first + item * 32 < count ? own[item] : (KEY)-1;
  }
  UNROLLED(item, ITEMS)
    atomic_inc(next[warp] + DIGIT_OF(own[item], pass));
  barrier(CLK_LOCAL_MEM_FENCE);

  /* The first tile also sums the row's totals. */
  const size_t half_size = (size_t)job.rows.count * job.tiles * DIGITS,
               at = (size_t)number * DIGITS + id;
  global uint *note = notes + pass % 2 * half_size + at;
  uint2 counts = 0;
  UNROLLED(other, WARPS)
    counts.x += next[other][id];
  if (tile > 0)
    post(note, COUNTED | counts.x);
  else
    counts.y = totals[(row * PASSES + pass) * DIGITS + id];
  notes[(pass + 1) % 2 * half_size + at] = 0;
  uint2 starts = counts;
  SCAN_WARP(uint2, starts, PLUS)
  if (lane == 31)
    warp_sums[warp] = starts;
  barrier(CLK_LOCAL_MEM_FENCE);
  starts -= counts;
  UNROLLED(other, DIGITS / 32 - 1)
    starts += other < warp ? warp_sums[other] : 0;
  if (tile == 0)
    post(note, PLACED | starts.y + counts.x);
  uint start = starts.x;
  UNROLLED(other, WARPS) {
    const uint own_count = next[other][id];
    next[other][id] = start, start += own_count;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  UNROLLED(item, ITEMS) {
    const uint digit = DIGIT_OF(own[item], pass);
    uint peers;
    MATCH_BYTE(peers, digit)
    const uint rank = next[warp][digit] + popcount(peers & (1u << lane) - 1);
    SYNC_WARP
    if (peers >> lane == 1)
      next[warp][digit] = rank + 1;
    SYNC_WARP
    keys[rank] = own[item];
    if (PLACES)
      origins[rank] = own_origins[item];
  }
  if (tile > 0) {
    starts.y = look_back(note, tile);
    post(note, PLACED | starts.y + counts.x);
  }
  shifts[id] = starts.y - starts.x;
  barrier(CLK_LOCAL_MEM_FENCE);

#define STORE_KEY(number, store)                                                                   \
  {                                                                                                \
    const uint i = number;                                                                         \
    const BITS key = keys[i];                                                                      \
    const uint target = shifts[DIGIT_OF(key, pass)] + i, origin = origins[PLACES ? i : 0];         \
    store;                                                                                         \
  }
#define STORE_TILE(store)                                                                          \
  if (count == TILE) {                                                                             \
    UNROLLED(item, ITEMS)                                                                          \
      STORE_KEY(item *GROUP + id, store)                                                           \
  } else {                                                                                         \
    _Pragma("unroll 1") for (uint own = id; own < count; own += GROUP) STORE_KEY(own, store)       \
  }
  if (pass + 1 < PASSES) {
    to += between, to_places += between;
    STORE_TILE(to[target] = key; if (PLACES) to_places[target] = origin)
  } else {
    global long *indices = (global long *)to_places + places[0];
    to += places[0];
    STORE_TILE(if (!PLACES || job.gives_values) to[target] = from_key(key, job.descends);
               if (PLACES) indices[target] = origin + 1)
  }
}
