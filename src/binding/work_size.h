/* A launch's work size, checked so that CL_OUT_OF_RESOURCES can only mean a shortage. */
#ifndef LCL_BINDING_WORK_SIZE_H
#define LCL_BINDING_WORK_SIZE_H

#include "runtime/launch.h"

/* From an integer, or {x, y, z, group = {x, y, z}, offset = {x, y, z}}. */
WorkSize lcl_check_work_size(lua_State *L, int index, const Kernel *kernel);

#endif
