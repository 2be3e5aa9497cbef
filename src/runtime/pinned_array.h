/* Arrays in pinned host memory, and the transfers that a device makes straight to and from them. */
#ifndef LCL_PINNED_ARRAY_H
#define LCL_PINNED_ARRAY_H

#include "runtime/array.h"

/* Raises if the array is gone or the device is lost. */
Block *lcl_host_block(lua_State *L, const Array *host);

/* Waits for the transfers that use it, at most `seconds`. Its bytes are then valid until Lua code
 * next runs. */
char *lcl_host_bytes(lua_State *L, const Array *host, double seconds);

typedef struct {
  const Array *array, *host;  /* the first is contiguous */
  size_t offset, host_offset; /* in bytes from their first elements */
  size_t bytes;
  bool is_upload;
  Handle *event; /* that is to stand for it too, or NULL */
} HostTransfer;

/* Queues it. */
void lcl_host_transfer(lua_State *L, HostTransfer *transfer);

#endif
