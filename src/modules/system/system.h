/* lunacl.system: the calls of the operating system that Lua's own library lacks. Like that
 * library, they return nil, a message and errno when they fail. It needs no OpenCL. */
#ifndef LCL_SYSTEM_H
#define LCL_SYSTEM_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <lauxlib.h>

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Each adds its functions to the table on top. */
void lcl_open_files(lua_State *L);
void lcl_open_children(lua_State *L);

#endif
