/* What a driver says about a device. */
#ifndef LCL_PROPERTIES_H
#define LCL_PROPERTIES_H

#include "base/text.h"
#include "runtime/device.h"

/* Fills in the limits of a device whose ids are set, and pushes its info table. Returns why the
 * device cannot be used, or "". */
Phrase lcl_read_properties(lua_State *L, Device *device);

#endif
