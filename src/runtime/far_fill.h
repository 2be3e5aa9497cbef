/* NVIDIA's own fill faults the card if it reaches 2 GiB into a buffer. This one is a kernel. */
#ifndef LCL_FAR_FILL_H
#define LCL_FAR_FILL_H

#include "runtime/pool.h"

#define FAR_FILL_BYTES (2 * LCL_GIB)

/* Like clEnqueueFillBuffer, for a pattern of 1, 2, 4 or 8 bytes. The context keeps the kernel. */
cl_int lcl_enqueue_far_fill(Context *context, const Block *block, size_t offset, size_t bytes,
                            const void *pattern, size_t pattern_size, cl_event *event);

#endif
