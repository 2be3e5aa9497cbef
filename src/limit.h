/* How many bytes a device may hold. */
#ifndef LCL_LIMIT_H
#define LCL_LIMIT_H

#include "base.h"

/* The limit in force: the script's, else LUNACL_MEMORY_LIMIT, else a default; never above the
 * host's ceiling. Raises if that variable is needed and cannot be read. */
size_t lcl_limit(lua_State *L, Device *device);

/* Sets it from a Lua value: bytes, a string such as "512MiB" or "80%", or nil to unset it. */
void lcl_limit_set(lua_State *L, Device *device, int index);

#endif
