/* Puts a formula's values into the elements that indices name. See walk.cl.
 *
 * `lines` has the slots of the results, the values, the indices, `order` and `carries`, and `steps`
 * go along a line. A work-item takes all of a line's indices in turn. If `order` sorts them, there
 * is one for each index instead, and those that name one element lie in a run. The last of a run
 * puts its value. To add, the first of a run takes it as far as the end of a chunk. What a chunk
 * has of an earlier run is summed in `carries`, and those are the values of the next launch. An
 * index that names no element sets `fault`.
 *
 * ADDS   whether the formula adds to what is there
 * PLACE  the type of the indices; they count from 1, and negative ones from the end
 * HELD   the type in which the formula holds what an element was before */

typedef struct {
  FIRST(results)
  FIRST(indices)
  FIRST(order)
  FIRST(carries)
  FIRST(fault)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX length, extent, is_sorted, is_carried, chunk, steps[ARRAYS];
  Walk lines;
} Job;

#define ALONG(slot, name) name[places[slot] + at * job.steps[slot]]
#define TURN(i) (job.is_sorted ? (INDEX)order[places[3] + (i)*job.steps[3]] - 1 : (i))

INLINE ulong number_of(PLACE index, long extent) {
  return (ulong)index + (index < 0 ? extent : -1);
}

#define NUMBER_AT(at) number_of(indices[places[2] + (at)*job.steps[2]], job.extent)

KERNEL NAME(Job job, global STORED *results, global const PLACE *indices, global const long *order,
            global STORED *carries, global uint *fault OPERANDS) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(indices)
  MOVE_TO_FIRST(order)
  MOVE_TO_FIRST(carries)
  MOVE_TO_FIRST(fault)
  EACH_ARRAY(MOVE_OPERAND)
  const UINDEX first = (UINDEX)ITEM_NUMBER / (UINDEX)job.lines.count;
  if (first >= (job.is_sorted ? job.length : 1))
    return;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.lines, (UINDEX)ITEM_NUMBER - first * job.lines.count, places)
  const ulong own = NUMBER_AT(TURN((INDEX)first));
  INDEX end = job.length;
  global STORED *carry = 0;
  if (job.is_sorted && ADDS) {
    const INDEX chunk = first / (UINDEX)job.chunk;
    const bool goes_on = first > 0 && NUMBER_AT(TURN((INDEX)first - 1)) == own;
    if (first == chunk * job.chunk) {
      carry = carries + (places[4] + chunk * job.steps[4]);
      *carry = PACKED((HELD)0);
    } else if (goes_on)
      return;
    carry = goes_on ? carry : 0;
    end = (INDEX)first + min(job.length - (INDEX)first, job.chunk - (INDEX)first % job.chunk);
  } else if (job.is_sorted) {
    end = first + 1;
    if (end < job.length && NUMBER_AT(TURN(end)) == own)
      return;
  }
  for (INDEX i = first; i < end; i++) {
    const ulong number = NUMBER_AT(TURN(i));
    if (job.is_sorted && number != own)
      break;
    if (number >= (ulong)job.extent) {
      atomic_or(fault, 1);
      break;
    }
    const INDEX at = job.is_carried ? i : TURN(i);
    global STORED *target = carry ? carry : results + (places[0] + (INDEX)number * job.steps[0]);
    const HELD held[] = {UNPACKED(*target)};
    *target = PACKED(VALUE(ALONG));
  }
}
