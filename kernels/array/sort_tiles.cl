/* The merge sort on a GPU. See sort.cl.
 *
 * A work-group sorts or merges a tile of GROUP * ITEMS in local memory. Each work-item finds by
 * bisection where its share of a merge starts, so all do equal work whatever the data is: the merge
 * path of Odeh, Green and others. ITEMS is odd, which spreads the work-items over the banks. */

#define TILE (GROUP * ITEMS)

/* A merge looks past the end of a run that it has used up. */
#define DECLARE_TILE                                                                               \
  local KEY keys[TILE + ITEMS + 1];                                                                \
  local UINDEX origins[PLACES ? TILE + ITEMS + 1 : 1];                                             \
  KEY own[ITEMS];                                                                                  \
  UINDEX own_origins[ITEMS];                                                                       \
  const int id = get_local_id(0);

/* Takes ITEMS of the merge of keys[a..b) and keys[b..end), after `taken` others. */
INLINE void merge_own(KEY *own, UINDEX *own_origins, local const KEY *keys,
                      local const UINDEX *origins, int a, int b, int end, int taken) {
  const int a_end = b;
  FIND_SPLIT(int, split, keys + a, b - a, keys + b, end - b, taken)
  a += split, b += taken - split;
  KEY a_key = keys[a], b_key = keys[b];
  UNROLLED(i, ITEMS) {
    const bool takes_b = b < end && (a >= a_end || b_key < a_key);
    const int source = takes_b ? b : a;
    own[i] = takes_b ? b_key : a_key;
    if (PLACES)
      own_origins[i] = origins[source];
    const KEY next = keys[source + 1];
    a_key = takes_b ? a_key : next, b_key = takes_b ? next : b_key;
    a += !takes_b, b += takes_b;
  }
}

#define SHARE_OWN                                                                                  \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  UNROLLED(i, ITEMS) {                                                                             \
    keys[id * ITEMS + i] = own[i];                                                                 \
    if (PLACES)                                                                                    \
      origins[id * ITEMS + i] = own_origins[i];                                                    \
  }                                                                                                \
  barrier(CLK_LOCAL_MEM_FENCE);

/* The first pass. A run is ITEMS times a power of two, so a tile holds several short rows. */
KERNEL array_sort(SORT_PARAMETERS) {
  OPEN_SORT
  DECLARE_TILE
  const uint team = (uint)job.run / ITEMS, team_bits = 31 - clz(team);
  const UINDEX first_row = job.runs > 1 ? (UINDEX)GROUP_NUMBER / (UINDEX)job.runs
                                        : (UINDEX)GROUP_NUMBER * (GROUP / team);
  const UINDEX which = job.runs > 1 ? (UINDEX)GROUP_NUMBER % (UINDEX)job.runs : 0;
  const UINDEX count = min(job.run, job.length - (INDEX)which * job.run);
#define FIND_ELEMENT                                                                               \
  const uint at = id + item * GROUP, i = at - (at / ITEMS >> team_bits) * (uint)job.run;           \
  const UINDEX row = first_row + (at / ITEMS >> team_bits);                                        \
  const bool exists = i < count && row < job.rows.count;                                           \
  INDEX places[ARRAYS] = {0};                                                                      \
  LOCATE(job.rows, exists ? row : 0, places)

  /* What a run lacks is filled with the greatest key, which a stable sort leaves at its end. */
  UNROLLED(item, ITEMS) {
    FIND_ELEMENT
    own[item] = exists ? KEY_AT(places, which * job.run + i) : (KEY)-1;
  }
  UNROLLED(item, ITEMS)
    keys[id + item * GROUP] = own[item];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED(i, ITEMS) {
    own[i] = keys[id * ITEMS + i];
    own_origins[i] = which * job.run + (id & (team - 1)) * ITEMS + i;
  }
  UNROLLED(round, ITEMS)
    UNROLLED(pair, (ITEMS - 1) / 2) {
      const int i = 2 * pair + round % 2;
      const KEY a = own[i], b = own[i + 1];
      const UINDEX a_origin = own_origins[i], b_origin = own_origins[i + 1];
      own[i] = min(a, b), own[i + 1] = max(a, b);
      own_origins[i] = b < a ? b_origin : a_origin,
      own_origins[i + 1] = b < a ? a_origin : b_origin;
    }
  for (int merged = 1; merged < team; merged *= 2) {
    SHARE_OWN
    const int a = (id & -2 * merged) * ITEMS;
    merge_own(own, own_origins, keys, origins, a, a + merged * ITEMS, a + 2 * merged * ITEMS,
              id * ITEMS - a);
  }
  SHARE_OWN
  for (int item = 0; item < ITEMS; item++) {
    FIND_ELEMENT
    if (exists && i < job.keep) {
      EMIT(row, places, which, i, keys[at], origins[PLACES ? at : 0])
    }
  }
}

/* Before a merge: how much of the first run comes before each tile, and before the end. */
KERNEL array_sort_split(SORT_PARAMETERS) {
  OPEN_SORT
  const UINDEX number = ITEM_NUMBER;
  FIND_PAIR(number, job.tiles + 1)
  if (row < job.rows.count) {
    FIND_SPLIT(INDEX, split, from + a_start, a_count, from + b_start, b_count, start)
    splits[number] = split;
  }
}

KERNEL array_sort_merge(SORT_PARAMETERS) {
  OPEN_SORT
  DECLARE_TILE
  const UINDEX number = GROUP_NUMBER;
  FIND_PAIR(number, job.tiles)
  const UINDEX a = splits[number + number / (UINDEX)job.tiles];
  const int from_a = splits[number + number / (UINDEX)job.tiles + 1] - a;
  const int count = min(total - start, (INDEX)TILE);
#define EACH_ITEM(item)                                                                            \
  UNROLLED(item, ITEMS)                                                                            \
    if (id + item * GROUP < count)
  EACH_ITEM(item) {
    const int at = id + item * GROUP;
    const UINDEX source = at < from_a ? a_start + a + at : b_start + (start - a) + (at - from_a);
    own[item] = from[source];
    if (PLACES)
      own_origins[item] = from_places[source];
  }
  EACH_ITEM(item) {
    keys[id + item * GROUP] = own[item];
    if (PLACES)
      origins[id + item * GROUP] = own_origins[item];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  merge_own(own, own_origins, keys, origins, 0, from_a, count, min(id * ITEMS, count));
  SHARE_OWN
  INDEX places[ARRAYS] = {0};
  LOCATE(job.rows, row, places)
  EACH_ITEM(item) {
    const int at = id + item * GROUP;
    EMIT(row, places, which, start + at, keys[at], origins[PLACES ? at : 0])
  }
}
