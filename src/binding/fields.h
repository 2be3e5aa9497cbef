/* Setting the fields of the table on top, and reading those of any. */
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

/* 0 for a field that is no integer. */
static inline lua_Integer lcl_get_integer(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  const lua_Integer value = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

static inline bool lcl_get_flag(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  const bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

#endif
