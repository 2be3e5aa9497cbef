/* A key-value cache on disk. It is only ever an optimisation, so nothing here raises for a
 * damaged, full or read-only disk. */
#ifndef LCL_DISK_CACHE_H
#define LCL_DISK_CACHE_H

#include "base.h"

/* Adds cache_folder, cache_read and cache_write to the table on top. */
void lcl_open_disk_cache(lua_State *L);

#endif
