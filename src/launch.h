/* Launching: plain Lua values, checked against the kernel's own signature. */
#ifndef LCL_LAUNCH_H
#define LCL_LAUNCH_H

#include "base.h"

/* kernel(work_size, ...) */
int lcl_kernel_call(lua_State *L);

/* kernel:start(work_size, ...), which returns an event. */
int lcl_kernel_start(lua_State *L);

#endif
