/* lunacl.system: the calls of the operating system that Lua's own library lacks, or that it gets
 * wrong on Windows. Like that library, they return nil and a message when they fail. It
 * needs no OpenCL. */
#ifndef LCL_SYSTEM_H
#define LCL_SYSTEM_H

#include "base/base.h"

#include <errno.h>

/* luaL_fileresult would read the errno of Lua's C library, which on Windows may be another. */
static inline int lcl_failure(lua_State *L) {
  const char *cause = strerror(errno);
  lua_pushnil(L);
  lua_pushstring(L, cause);
  return 2;
}

static inline int lcl_outcome(lua_State *L, bool succeeded) {
  if (!succeeded)
    return lcl_failure(L);
  lua_pushboolean(L, true);
  return 1;
}

/* Each adds its functions to the table on top. */
void lcl_open_streams(lua_State *L);
void lcl_open_files(lua_State *L);
void lcl_open_paths(lua_State *L);
void lcl_open_children(lua_State *L);
void lcl_open_strings(lua_State *L);

#endif
