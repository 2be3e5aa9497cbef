#ifndef LCL_TUNED_BINDING_H
#define LCL_TUNED_BINDING_H

#include "base/base.h"

/* Adds the tuned scrypt's functions to the table on top. */
void lcl_open_tuned_scrypt(lua_State *L);

#endif
