/* lunacl.system: the calls of the operating system that Lua's own library lacks, or that it gets
 * wrong on Windows. Like that library, they return nil, a message and errno when they fail. It
 * needs no OpenCL. */
#ifndef LCL_SYSTEM_H
#define LCL_SYSTEM_H

#include "base/base.h"

/* Each adds its functions to the table on top. */
void lcl_open_streams(lua_State *L);
void lcl_open_files(lua_State *L);
void lcl_open_paths(lua_State *L);
void lcl_open_children(lua_State *L);

#endif
