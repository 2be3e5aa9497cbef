/* A cl_mem for a stretch of a block, so that a kernel's pointer can start inside it.
 *
 * That is a sub-buffer. From version 7 on, PoCL frees those on its own threads while the next
 * command on their parent is looking through them, and crashes. So there a view is copied. */
#ifndef LCL_PART_H
#define LCL_PART_H

#include "runtime/array.h"
#include "runtime/context.h"

/* Whether a kernel can be given the array where it lies. */
bool lcl_can_bind(const Array *array);

/* For an array that can be bound, and is not in SVM. Release it after one launch: a part that
 * stayed would keep the block's memory from the driver. */
cl_mem lcl_part_create(const Array *array, cl_int *status);

#endif
