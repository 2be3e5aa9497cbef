/* Transfers on a CPU device that skip the staging memory, and have ended when the call returns.
 *
 * Each returns false if it has not made the transfer, because that is small, the device is a card,
 * or commands are in the way that it should not wait for. */
#ifndef LCL_DIRECT_H
#define LCL_DIRECT_H

#include "runtime/array.h"

/* The array is contiguous, and `offset` is in bytes from its first element. */
bool lcl_upload_directly(lua_State *L, const Array *array, size_t offset, const char *source,
                         size_t bytes);

/* It waits at most `seconds` for queued work. */
bool lcl_download_directly(lua_State *L, const Array *array, size_t offset, char *destination,
                           size_t bytes, double seconds);

#endif
