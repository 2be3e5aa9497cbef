/* A launch's work size, checked so that the driver's -5 can only mean a shortage. */
#ifndef LCL_WORK_SIZE_H
#define LCL_WORK_SIZE_H

#include "kernel.h"

typedef struct {
  cl_uint rank;
  size_t items[3], group[3];
  size_t group_items; /* 0 if the driver chooses the group */
} WorkSize;

/* From an integer, or {x, y, z, group = {x, y, z}}. */
WorkSize lcl_check_work_size(lua_State *L, int index, const Kernel *kernel);

_Noreturn void lcl_raise_group_too_large(lua_State *L, const Kernel *kernel, const WorkSize *size);

#endif
