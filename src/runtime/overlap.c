/* Two arrays share a byte if the distance from the lowest byte of one to the highest of the other
 * is a sum of their strides, each taken no more often than its axis allows. */
#include "runtime/overlap.h"

enum { MOST_TERMS = 2 * (LAYOUT_MAX_RANK + 1), MOST_GUESSES = 1 << 16 };

typedef struct {
  ptrdiff_t step, most; /* bytes, and how often they may be taken */
  ptrdiff_t reach;      /* of the terms after this one together */
  ptrdiff_t divisor;    /* of all that this one and those can add up to */
} Term;

typedef struct {
  Term terms[MOST_TERMS]; /* from the largest step */
  int count, guesses;
} Sum;

static void add_term(Sum *sum, ptrdiff_t step, ptrdiff_t most) {
  if (step == 0 || most == 0)
    return;
  int place = 0;
  while (place < sum->count && sum->terms[place].step > step)
    place++;
  Term *term = &sum->terms[place];
  if (place < sum->count && term->step == step) {
    term->most += most;
    return;
  }
  memmove(term + 1, term, (size_t)(sum->count++ - place) * sizeof *term);
  *term = (Term){.step = step, .most = most};
}

/* Adds the array's terms, and returns its lowest or its highest byte. */
static ptrdiff_t add_array(Sum *sum, const Array *array, bool highest) {
  ptrdiff_t size = (ptrdiff_t)array->layout.dtype->size;
  ptrdiff_t end = (ptrdiff_t)array->offset + (highest ? size - 1 : 0);
  add_term(sum, 1, size - 1);
  for (int axis = 0; axis < array->layout.rank; axis++) {
    ptrdiff_t step = array->strides[axis] * size, most = (ptrdiff_t)array->layout.shape[axis] - 1;
    end += (step > 0) == highest ? step * most : 0;
    add_term(sum, step < 0 ? -step : step, most);
  }
  return end;
}

static ptrdiff_t common_divisor(ptrdiff_t a, ptrdiff_t b) {
  return b == 0 ? a : common_divisor(b, a % b);
}

/* A step that the smaller ones can bridge only makes the smallest of them go further. */
static void join_terms(Sum *sum) {
  for (; sum->count > 1; sum->count--) {
    Term *last = &sum->terms[sum->count - 1], *before = last - 1;
    ptrdiff_t ratio = before->step / last->step;
    if (before->step % last->step != 0 || ratio > last->most + 1)
      break;
    *before = (Term){.step = last->step, .most = last->most + ratio * before->most};
  }
}

static bool can_make(Sum *sum, int first, ptrdiff_t distance) {
  if (first == sum->count)
    return distance == 0;
  const Term *term = &sum->terms[first];
  if (distance % term->divisor != 0)
    return false;
  ptrdiff_t times = distance / term->step < term->most ? distance / term->step : term->most;
  for (; times >= 0 && distance - times * term->step <= term->reach; times--)
    if (++sum->guesses > MOST_GUESSES || can_make(sum, first + 1, distance - times * term->step))
      return true;
  return false;
}

/* How far b's storage starts after a's, if they are in one piece of memory. A host application can
 * have given two storages the same. */
static bool find_shift(const Array *a, const Array *b, ptrdiff_t *shift) {
  *shift = 0;
  if (a->storage == b->storage)
    return true;
  if (lcl_handle_absence(&a->storage->handle) || lcl_handle_absence(&b->storage->handle))
    return false;
  const Block *a_block = a->storage->handle.target, *b_block = b->storage->handle.target;
  *shift = (ptrdiff_t)b_block->start - (ptrdiff_t)a_block->start;
  return a_block->shared && a_block->whole == b_block->whole;
}

bool lcl_arrays_overlap(const Array *a, const Array *b) {
  ptrdiff_t distance = 0;
  if (!find_shift(a, b, &distance) || a->layout.count == 0 || b->layout.count == 0)
    return false;
  Sum sum = {0};
  distance += add_array(&sum, b, true);
  distance -= add_array(&sum, a, false);
  join_terms(&sum);
  ptrdiff_t reach = 0, divisor = 0;
  for (int i = sum.count - 1; i >= 0; i--) {
    Term *term = &sum.terms[i];
    term->reach = reach;
    term->divisor = divisor = common_divisor(term->step, divisor);
    reach += term->step * term->most;
  }
  return distance >= 0 && can_make(&sum, 0, distance);
}

bool lcl_arrays_coincide(const Array *a, const Array *b) {
  ptrdiff_t shift = 0;
  if (!find_shift(a, b, &shift) || a->offset != b->offset + shift ||
      a->layout.bytes != b->layout.bytes)
    return false;
  size_t axes = (size_t)a->layout.rank * sizeof(size_t);
  return (a->contiguous && b->contiguous) ||
         (a->layout.rank == b->layout.rank && memcmp(a->layout.shape, b->layout.shape, axes) == 0 &&
          memcmp(a->strides, b->strides, axes) == 0);
}

bool lcl_array_begins(const Array *whole, const Array *start) {
  ptrdiff_t shift = 0;
  return find_shift(whole, start, &shift) && whole->offset == start->offset + shift &&
         whole->contiguous && start->contiguous && start->layout.bytes <= whole->layout.bytes;
}

bool lcl_arrays_clash(const Array *out, const Array *other) {
  return lcl_arrays_overlap(out, other) &&
         !(other->layout.count == out->layout.count && lcl_arrays_coincide(out, other));
}
