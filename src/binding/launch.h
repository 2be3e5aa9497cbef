/* What replays share with a script's launches. */
#ifndef LCL_BINDING_LAUNCH_H
#define LCL_BINDING_LAUNCH_H

#include "runtime/launch.h"

/* Makes an argument of the number, the vector or the struct at an absolute `index`. */
void lcl_check_value(lua_State *L, int index, const Kernel *kernel, int position,
                     Argument *argument);

#endif
