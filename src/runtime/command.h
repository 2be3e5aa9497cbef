/* The commands that move bytes, for plain and SVM blocks alike. Each is one try's enqueue: it
 * returns the driver's status, and on success records the command and the block's use. */
#ifndef LCL_COMMAND_H
#define LCL_COMMAND_H

#include "runtime/context.h"

cl_int lcl_enqueue_fill(Context *context, Block *block, size_t offset, size_t bytes,
                        const void *pattern, size_t pattern_size);

/* Both blocks are plain, or both are SVM. */
cl_int lcl_enqueue_copy(Context *context, Block *target, size_t target_offset, Block *source,
                        size_t source_offset, size_t bytes);

cl_int lcl_enqueue_upload(Context *context, Block *block, size_t offset, Chunk *chunk);

cl_int lcl_enqueue_download(Context *context, Block *block, size_t offset, Chunk *chunk);

#endif
