/* Making a string whose bytes are written in place, so that a long one is never copied.
 *
 * Lua 5.5's buffers do that by themselves, as external strings. Lua 5.4 can only copy bytes into a
 * string that it allocates. So there the bytes are written into memory of the state's own
 * allocator, behind room for Lua's header, and Lua is handed that memory when it asks for the
 * string's. Its copy is then onto itself, which C libraries skip. A Lua that asks for another size
 * gets fresh memory, and copies as usual. */
#ifndef LCL_LONG_STRING_H
#define LCL_LONG_STRING_H

#include "base/base.h"

typedef struct {
  luaL_Buffer buffer;
  struct StringRoom *room; /* or this */
  size_t length;
} LongString;

/* Returns where to write. It pushes one value, which must be on top again at the end. */
char *lcl_begin_string(lua_State *L, LongString *string, size_t length);

/* Leaves the string on top. That value may stay below it, to be closed. */
void lcl_end_string(lua_State *L, LongString *string);

#endif
