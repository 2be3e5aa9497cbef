/* Putting data into buffers. Nothing here waits, unless the staging memory is all in flight. */
#ifndef LCL_UPLOAD_H
#define LCL_UPLOAD_H

#include "buffer.h"

/* `source` must stay on the Lua stack until this returns, and need not afterwards. */
void lcl_upload(lua_State *L, Buffer *buffer, size_t offset, const char *source, size_t bytes);

/* Zeroes the buffer from byte `offset`, a multiple of 4 unless it is the end. */
void lcl_clear(lua_State *L, Buffer *buffer, size_t offset);

/* Adds write and fill to the buffer class. */
void lcl_open_upload(lua_State *L);

#endif
