/* The open files that lunacl.system gives to Lua, and that the other modules read and write. */
#ifndef LCL_STREAM_H
#define LCL_STREAM_H

#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>

#define LCL_STREAM "lunacl.Stream"

/* Lua's own handles would not do on Windows. Its FILE may be another C library's than lunacl's, and
 * as MinGW builds it, it cannot seek past 2 GiB. */
typedef struct {
  FILE *file; /* NULL once it is closed */
  bool was_written;
} Stream;

static inline Stream *lcl_check_stream(lua_State *L, int index) {
  Stream *stream = luaL_checkudata(L, index, LCL_STREAM);
  luaL_argcheck(L, stream->file, index, "closed");
  return stream;
}

#endif
