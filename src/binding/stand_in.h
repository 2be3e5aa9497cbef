/* The rule for the views that a kernel is given. It sees each as a contiguous array. Arguments that
 * are the very same elements share them. Any others see what they held before the launch, and their
 * own writes; where two change one element, the later argument's value stays.
 *
 * So a copy stands in for a view that is strided, that does not start at an address which OpenCL
 * can hand over, or that overlaps another which is written. */
#ifndef LCL_STAND_IN_H
#define LCL_STAND_IN_H

#include "runtime/launch.h"

/* Launches, with the stand-ins that it takes. The Lua values of the arguments start at stack index
 * `first`. The stand-ins stay on the stack, to be closed. */
void lcl_launch_views(lua_State *L, Kernel *kernel, const WorkSize *size, Argument *arguments,
                      int first, Handle *event);

#endif
