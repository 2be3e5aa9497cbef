#include "class.h"

#include "error.h"

static const char *short_name(const char *name) {
  return strchr(name, '.') + 1;
}

/* A key that is not a name goes to the class's method `name`, if it has one. */
static bool delegate(lua_State *L, const char *name) {
  if (lua_type(L, 2) == LUA_TSTRING)
    return false;
  if (lua_getfield(L, lua_upvalueindex(1), name) == LUA_TNIL) {
    lua_pop(L, 1);
    return false;
  }
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return true;
}

static int class_index(lua_State *L) {
  const Class *definition = lua_touserdata(L, lua_upvalueindex(2));
  if (delegate(L, "get"))
    return 1;
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNIL)
    return 1;
  if (!definition->field || lua_type(L, 2) != LUA_TSTRING)
    return 0;
  return definition->field(L, lua_tostring(L, 2)) ? 1 : 0;
}

static int class_newindex(lua_State *L) {
  if (delegate(L, "set"))
    return 0;
  lcl_invalid(L, "cannot set %s: the fields of %s are read-only", lcl_show_value(L, 2).chars,
              lcl_show_value(L, 1).chars);
}

void lcl_define_class(lua_State *L, const Class *definition) {
  /* Filled in on every load, so that one which ran out of memory halfway is made good. */
  luaL_newmetatable(L, definition->name);
  luaL_setfuncs(L, definition->metamethods, 0);

  luaL_getsubtable(L, -1, "methods");
  luaL_setfuncs(L, definition->methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -4, short_name(definition->name));
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, class_newindex, 1);
  lua_setfield(L, -3, "__newindex");
  lua_pushlightuserdata(L, (void *)definition);
  lua_pushcclosure(L, class_index, 2);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

void lcl_extend_class(lua_State *L, const char *name, const luaL_Reg *methods) {
  lua_getfield(L, -1, short_name(name));
  luaL_setfuncs(L, methods, 0);
  lua_pop(L, 1);
}
