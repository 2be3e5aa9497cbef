/* The buffer class: its fields, and its end. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/object.h"

static int buffer_close(lua_State *L) {
  lcl_buffer_free(lcl_check_self(L, LCL_BUFFER));
  return 0;
}

static int buffer_free(lua_State *L) {
  lcl_check_arity(L, 1, "buffer:free()");
  return buffer_close(L);
}

static const Array *check_self(lua_State *L) {
  return &((const Buffer *)lcl_check_self(L, LCL_BUFFER))->array;
}

static int buffer_len(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_self(L)->layout.count);
  return 1;
}

static int buffer_describe(lua_State *L) {
  const Array *array = check_self(L);
  lcl_check_arity(L, 1, "buffer:describe()");
  lcl_handle_push_description(L, &array->storage->handle, lcl_show_layout(&array->layout).chars);
  return 1;
}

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

/* A new list, which differs from a plain one only in that it prints its numbers. */
static void push_axes(lua_State *L, const Array *array, bool strides) {
  lua_createtable(L, array->layout.rank, 0);
  for (int axis = 0; axis < array->layout.rank; axis++) {
    lua_pushinteger(L, strides ? array->strides[axis] : (lua_Integer)array->layout.shape[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  luaL_getsubtable(L, LUA_REGISTRYINDEX, "lunacl.axes");
  lua_pushcfunction(L, show_axes);
  lua_setfield(L, -2, "__tostring");
  lua_setmetatable(L, -2);
}

bool lcl_buffer_field(lua_State *L, const char *name) {
  const Array *array = check_self(L);
  if (strcmp(name, "shape") == 0)
    push_axes(L, array, false);
  else if (strcmp(name, "dtype") == 0)
    lua_pushstring(L, array->layout.dtype->name);
  else if (strcmp(name, "device") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  else if (strcmp(name, "freed") == 0)
    lua_pushboolean(L, lcl_array_absence(array) != NULL);
  else if (strcmp(name, "is_contiguous") == 0)
    lua_pushboolean(L, array->contiguous);
  else if (strcmp(name, "strides") == 0)
    push_axes(L, array, true);
  else if (strcmp(name, "offset") == 0)
    lua_pushinteger(L, (lua_Integer)(array->offset / array->layout.dtype->size));
  else if (strcmp(name, "bytes") == 0)
    lua_pushinteger(L, (lua_Integer)array->layout.bytes);
  else if (strcmp(name, "base") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_OWN);
  else
    return false;
  return true;
}

const luaL_Reg lcl_buffer_metamethods[] = {{"__gc", buffer_close},
                                           {"__close", buffer_close},
                                           {"__len", buffer_len},
                                           {"__tostring", buffer_describe},
                                           {NULL, NULL}};

const luaL_Reg lcl_buffer_methods[] = {
    {"free", buffer_free}, {"describe", buffer_describe}, {NULL, NULL}};
