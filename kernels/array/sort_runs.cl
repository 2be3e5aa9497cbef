/* The merge sort on a CPU, or as the plain kernel. See sort.cl. A work-item sorts one run of ITEMS
 * by insertion, or merges one piece of a longer one. */

KERNEL array_sort(SORT_PARAMETERS) {
  OPEN_SORT
  const UINDEX number = ITEM_NUMBER;
  FIND_PAIR(number, job.tiles)
  if (row >= job.rows.count)
    return;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.rows, row, places)

  if (job.is_first) {
    KEY keys[ITEMS];
    UINDEX origins[ITEMS];
    const int count = min(rest, (INDEX)ITEMS);
    for (int i = 0; i < count; i++) {
      const KEY key = KEY_AT(places, which * ITEMS + i);
      int at = i;
      for (; at > 0 && keys[at - 1] > key; at--)
        keys[at] = keys[at - 1], origins[at] = origins[at - 1];
      keys[at] = key, origins[at] = which * ITEMS + i;
    }
    for (int i = 0; i < count && i < job.keep; i++) {
      EMIT(row, places, which, i, keys[i], origins[i])
    }
    return;
  }

  FIND_SPLIT(INDEX, a, from + a_start, a_count, from + b_start, b_count, start)
  for (INDEX i = start; i < min(start + job.tile, total); i++) {
    const INDEX b = i - a;
    const bool takes_a = b == b_count || (a < a_count && from[a_start + a] <= from[b_start + b]);
    const UINDEX source = takes_a ? a_start + a : b_start + b;
    EMIT(row, places, which, i, from[source], from_places[source])
    a += takes_a;
  }
}
