/* Whether arrays share memory. */
#ifndef LCL_OVERLAP_H
#define LCL_OVERLAP_H

#include "runtime/array.h"

/* Whether they have a byte in common. If that is too hard to tell, they are taken to. */
bool lcl_arrays_overlap(const Array *a, const Array *b);

/* Whether they are the same bytes in the same order. */
bool lcl_arrays_coincide(const Array *a, const Array *b);

/* Whether both are contiguous, and `start` is the first bytes of `whole`. */
bool lcl_array_begins(const Array *whole, const Array *start);

/* Whether a kernel cannot read the other while it writes `out`, element for element. */
bool lcl_arrays_clash(const Array *out, const Array *other);

#endif
