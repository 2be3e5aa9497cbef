/* OpenCL can hand a kernel only the parts of a buffer that start at an aligned address. Any other
 * view is copied for the launch, and copied back unless its parameter is const. */
#ifndef LCL_STAND_IN_H
#define LCL_STAND_IN_H

#include "kernel.h"

/* Swaps each such view among the arguments, which start at stack index `first`, for a copy, and
 * pushes the view and its position. Returns how many there were. */
int lcl_stand_ins_make(lua_State *L, const Kernel *kernel, int first);

/* After the launch, copies back and frees them. They follow the arguments on the stack. */
void lcl_stand_ins_return(lua_State *L, const Kernel *kernel, int first, int count);

#endif
