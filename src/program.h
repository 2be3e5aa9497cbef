/* The program object, and the calls from which lunacl.program builds and caches one. */
#ifndef LCL_PROGRAM_H
#define LCL_PROGRAM_H

#include "handle.h"

#define LCL_PROGRAM "lunacl.Program"

/* Raises if the program is gone. */
cl_program lcl_program_check(lua_State *L, const Handle *handle);

/* Also adds build, build_binary, binary and kernel_names to the table on top. */
void lcl_open_program(lua_State *L);

#endif
