/* How many bytes a device may hold. */
#ifndef LCL_LIMIT_H
#define LCL_LIMIT_H

#include "base/base.h"

/* The limit in force: the script's, else LUNACL_MEMORY_LIMIT, else a default; never above the
 * host's ceiling. Raises if that variable is needed and cannot be read. */
size_t lcl_limit(lua_State *L, Device *device);

/* The same for work that the host does itself. Only with `ask_system` does it also keep to what
 * the machine has left. */
size_t lcl_host_limit(lua_State *L, bool ask_system);

/* 0 unsets it. */
void lcl_limit_set(lua_State *L, Device *device, size_t limit);

#define LCL_SIZE_FORMS "a positive number of bytes, or a size such as 512MiB, 1.5GB or 80%"

/* The bytes, at most `total`, or 0 if the text is not a size. */
size_t lcl_parse_size(const char *text, size_t total);

#endif
