/* How a module that reads or writes a file format says that the file is at fault. */
#ifndef LCL_DAMAGE_H
#define LCL_DAMAGE_H

#include <lauxlib.h>

/* An `io` error, to which the caller adds the file's name. Its kind tells it from Ctrl-C, and from
 * whatever else a hook or a callback raises meanwhile. The format is lua_pushfstring's. */
#define lcl_raise_damage(L, ...) luaL_error(L, "lunacl: io: " __VA_ARGS__)

#endif
