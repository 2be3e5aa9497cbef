#include "binding/array_fields.h"

#include "binding/object.h"

static int show_axes(lua_State *L) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  luaL_addchar(&text, '[');
  for (lua_Integer i = 1, count = luaL_len(L, 1); i <= count; i++) {
    luaL_addstring(&text, i > 1 ? ", " : "");
    lua_geti(L, 1, i);
    luaL_tolstring(L, -1, NULL);
    lua_remove(L, -2);
    luaL_addvalue(&text);
  }
  luaL_addchar(&text, ']');
  luaL_pushresult(&text);
  return 1;
}

void lcl_push_axes(lua_State *L, const Array *array, bool strides) {
  lua_createtable(L, array->layout.rank, 0);
  for (int axis = 0; axis < array->layout.rank; axis++) {
    lua_pushinteger(L, strides ? array->strides[axis] : (lua_Integer)array->layout.shape[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  luaL_newmetatable(L, "lunacl.axes");
  lua_pushcfunction(L, show_axes);
  lua_setfield(L, -2, "__tostring");
  lua_setmetatable(L, -2);
}

bool lcl_array_field(lua_State *L, const Array *array, const char *name) {
  if (strcmp(name, "shape") == 0)
    lcl_push_axes(L, array, false);
  else if (strcmp(name, "dtype") == 0)
    lua_pushstring(L, array->layout.dtype->name);
  else if (strcmp(name, "device") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  else if (strcmp(name, "freed") == 0)
    lua_pushboolean(L, lcl_array_absence(array) != NULL);
  else if (strcmp(name, "bytes") == 0)
    lua_pushinteger(L, (lua_Integer)array->layout.bytes);
  else
    return false;
  return true;
}
