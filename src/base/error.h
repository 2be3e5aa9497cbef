/* Errors are strings: "FILE:LINE: lunacl: KIND: MESSAGE", with control characters escaped.
 * Those of the kinds `invalid` and `io` are one line. */
#ifndef LCL_ERROR_H
#define LCL_ERROR_H

#include "base/state.h"
#include "base/text.h"

_Noreturn void lcl_raise(lua_State *L, const char *kind, const char *format, ...) LCL_PRINTF(3);

#define lcl_invalid(L, ...) lcl_raise(L, "invalid", __VA_ARGS__)

/* Raises what Lua does when its allocator fails. */
_Noreturn void lcl_raise_no_memory(lua_State *L);

/* Raises the string on top, which may be longer than a Text. */
_Noreturn void lcl_raise_top(lua_State *L, const char *kind);

/* luaL_checkstack, which would call a lack of memory a stack overflow. */
void lcl_reserve_stack(lua_State *L, int slots);

typedef struct {
  char file[LUA_IDSIZE];
  int line; /* 0 if no script is running */
} Origin;

/* Where the innermost Lua function outside lunacl is. */
Origin lcl_caller(lua_State *L, const State *state);

/* "CL_OUT_OF_RESOURCES (-5)", or "OpenCL error -9999" for a code with no name. */
Phrase lcl_show_status(cl_int status);

#endif
