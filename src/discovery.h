/* Finding the devices. One broken platform hides no other. */
#ifndef LCL_DISCOVERY_H
#define LCL_DISCOVERY_H

#include "base.h"

/* Adds discover to the table on top. */
void lcl_open_discovery(lua_State *L);

#endif
