#include "binding/class.h"

#include "base/error.h"

/* A key that is not a name goes to the class's method `name`, if it has one. */
static bool delegate(lua_State *L, const char *name) {
  if (lua_type(L, 2) == LUA_TSTRING)
    return false;
  lua_pushstring(L, name);
  if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNIL) {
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
  if (lua_type(L, 2) != LUA_TSTRING)
    return 0;
  const char *name = lua_tostring(L, 2);
  if (definition->field && definition->field(L, name))
    return 1;
  if (lua_getfield(L, lua_upvalueindex(3), name) == LUA_TNIL) {
    lua_getfield(L, lua_upvalueindex(1), name);
    return 1;
  }
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  return 1;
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
  for (const luaL_Reg *const *part = definition->metamethods; *part; part++)
    luaL_setfuncs(L, *part, 0);

  luaL_getsubtable(L, -1, "methods");
  for (const luaL_Reg *const *part = definition->methods; *part; part++)
    luaL_setfuncs(L, *part, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -4, definition->short_name);
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, class_newindex, 1);
  lua_setfield(L, -3, "__newindex");
  lua_pushlightuserdata(L, (void *)definition);
  luaL_getsubtable(L, -3, "fields");
  luaL_getsubtable(L, -5, "fields");
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, definition->short_name);
  lua_pop(L, 1);
  lua_pushcclosure(L, class_index, 3);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}
