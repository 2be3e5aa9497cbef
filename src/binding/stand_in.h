/* The rule for the views that a kernel is given. It sees each as a contiguous array, so a copy
 * stands in for one that is strided, or that does not start where OpenCL can point.
 *
 * Arguments that overlap behave as C's pointers do, or the launch is refused. OpenCL defines that
 * for one buffer that is given twice, and for SVM, but not for sub-buffers that overlap. */
#ifndef LCL_STAND_IN_H
#define LCL_STAND_IN_H

#include "runtime/launch.h"

/* Launches, with the stand-ins that it takes. The Lua values of the arguments start at stack index
 * `first`. The stand-ins stay on the stack, to be closed. */
void lcl_launch_views(lua_State *L, Kernel *kernel, const WorkSize *size, Argument *arguments,
                      int first, Handle *event);

#endif
