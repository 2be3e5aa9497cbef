#include "binding/arguments.h"

#include "base/error.h"

void *lcl_check_self(lua_State *L, const char *type) {
  void *self = luaL_testudata(L, 1, type);
  if (!self)
    lcl_invalid(L, "self must be a %s, got %s; call methods with a colon", type,
                lcl_show_value(L, 1).chars);
  return self;
}

void lcl_check_arity(lua_State *L, int most, const char *usage) {
  for (int index = most + 1; index <= lua_gettop(L); index++)
    if (!lua_isnil(L, index))
      lcl_invalid(L, "unexpected argument %s; the call is %s", lcl_show_value(L, index).chars,
                  usage);
  lua_settop(L, most);
}

bool lcl_to_integer(lua_State *L, int index, lua_Integer *value) {
  int whole = 0;
  if (lua_type(L, index) == LUA_TNUMBER)
    *value = lua_tointegerx(L, index, &whole);
  return whole;
}

size_t lcl_check_positive(lua_State *L, int index, const char *name) {
  lua_Integer value = 0;
  if (!lcl_to_integer(L, index, &value) || value < 1 || (lua_Integer)(size_t)value != value)
    lcl_invalid(L, "%s must be a positive integer, got %s", name, lcl_show_value(L, index).chars);
  return (size_t)value;
}

lua_Integer lcl_list_place(lua_State *L, size_t length) {
  lua_Integer number = 0;
  if (lcl_to_integer(L, -2, &number))
    return (lua_Unsigned)number - 1 < length ? number : -1;
  bool is_count = lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "n") == 0 &&
                  lcl_to_integer(L, -1, &number) && (lua_Unsigned)number == length;
  return is_count ? 0 : -1;
}

double lcl_check_seconds(lua_State *L, int index, double fallback) {
  if (lua_isnoneornil(L, index))
    return fallback;
  if (lua_type(L, index) != LUA_TNUMBER || !(lua_tonumber(L, index) >= 0))
    lcl_invalid(L, "timeout must be zero or more seconds, got %s", lcl_show_value(L, index).chars);
  return lua_tonumber(L, index);
}

static bool is_known(lua_State *L, int key, const char *const *known) {
  if (lua_type(L, key) != LUA_TSTRING)
    return false;
  for (; *known; known++)
    if (strcmp(*known, lua_tostring(L, key)) == 0)
      return true;
  return false;
}

void lcl_check_options(lua_State *L, int index, const char *const *known) {
  if (lua_isnoneornil(L, index))
    return;
  if (!lua_istable(L, index))
    lcl_invalid(L, "options must be a table, got %s", lcl_show_value(L, index).chars);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (is_known(L, -2, known))
      continue;
    Text names = {0};
    for (const char *const *name = known; *name; name++)
      lcl_text_add(&names, "%s%s", name == known ? "" : ", ", *name);
    lcl_invalid(L, "unknown option %s; the options are %s", lcl_show_value(L, -2).chars,
                names.chars);
  }
}

bool lcl_push_option(lua_State *L, int index, const char *name) {
  if (!lua_istable(L, index)) {
    lua_pushnil(L);
    return false;
  }
  lua_pushstring(L, name);
  return lua_rawget(L, index) != LUA_TNIL;
}
