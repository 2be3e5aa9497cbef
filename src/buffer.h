/* The buffer object: a layout over a block of device memory, or over a part of another's. */
#ifndef LCL_BUFFER_H
#define LCL_BUFFER_H

#include "handle.h"

#define LCL_BUFFER "lunacl.Buffer"

typedef struct Buffer {
  Handle handle;             /* to a Block; a view's is to its base */
  const struct Buffer *base; /* owns the block: this very buffer, unless it is a view */
  size_t offset;             /* bytes from the start of the block */
  Layout layout;
} Buffer;

/* Pushes a buffer that has no block yet. */
Buffer *lcl_buffer_new(lua_State *L, int device_index, const Layout *layout);

/* Makes `block` live as the buffer's. `origin` is from lcl_caller. */
void lcl_buffer_attach(Buffer *buffer, Block *block, const Phrase *origin);

/* The buffer that a method was called on, which has not been freed. */
Buffer *lcl_check_buffer(lua_State *L);

/* Why the buffer has no memory ("was freed"), or NULL if it has. */
const char *lcl_buffer_absence(const Buffer *buffer);

/* The block, valid until Lua code next runs. Raises if it is gone or the device is lost. */
Block *lcl_buffer_block(lua_State *L, const Buffer *buffer);

bool lcl_buffers_overlap(const Buffer *a, const Buffer *b);

void lcl_buffer_free(Buffer *buffer);

void lcl_open_buffer(lua_State *L);

#endif
