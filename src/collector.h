/* Running Lua's collector on behalf of device memory, which it cannot see. */
#ifndef LCL_COLLECTOR_H
#define LCL_COLLECTOR_H

#include "base.h"

typedef struct {
  bool early;              /* whether to collect before memory is short */
  size_t baseline;         /* the fewest bytes in use since the last collection */
  double ended, duration;  /* of the last collection, which is counted in processor time */
  double seconds;          /* spent in all of them */
  lua_Integer collections; /* how many they were */
} Collector;

/* One full collection. Returns whether it freed anything, so that another might free more.
 * Inside a finalizer Lua allows none, and this returns false. */
bool lcl_collect(lua_State *L, Device *device);

/* Collects if the bytes in use have grown enough, and the last collection is long enough ago. */
void lcl_collect_early(lua_State *L, Device *device);

#endif
