/* A cl_mem for a stretch of a block, so that a kernel's pointer can start inside it.
 *
 * OpenCL's way is a sub-buffer. From version 7 on, PoCL frees those on its own threads while the
 * next command on their parent is looking through them, and crashes. Its CPU device works on the
 * very memory that a mapping gives, so there a part is an alias: a buffer over that memory. */
#ifndef LCL_PART_H
#define LCL_PART_H

#include "runtime/array.h"
#include "runtime/context.h"

/* It lasts for one launch: one that stayed would keep the block's memory from the driver. */
typedef struct {
  cl_mem memory;
  cl_mem mapped; /* what an alias lies in, or NULL */
  void *address;
} Part;

/* Whether a kernel can be given the array where it lies. */
bool lcl_can_bind(const Array *array);

/* For an array that can be bound, and is not in SVM. A failure leaves nothing to close. */
cl_int lcl_part_open(Part *part, Queue *queue, const Array *array);

/* The part's memory stays until the commands in the queue have ended. */
void lcl_part_close(const Part *part, Queue *queue);

#endif
