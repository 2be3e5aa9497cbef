/* Setting the fields of the table on top. */
#ifndef LCL_FIELDS_H
#define LCL_FIELDS_H

#include "base/base.h"

static inline void lcl_set_string(lua_State *L, const char *key, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, key);
}

static inline void lcl_set_integer(lua_State *L, const char *key, size_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, key);
}

#endif
