/* Running Lua's collector on behalf of device memory, which it cannot see. */
#ifndef LCL_COLLECTOR_H
#define LCL_COLLECTOR_H

#include "runtime/pool.h"

/* One full collection. Returns whether it freed anything, so that another might free more.
 * Inside a finalizer Lua allows none, and this returns false. */
bool lcl_collect(lua_State *L, Device *device);

/* Before an allocation: collects what is worth its time, so that the block of a dropped buffer can
 * serve again. */
void lcl_collect_early(lua_State *L, Device *device, const Need *need);

#endif
