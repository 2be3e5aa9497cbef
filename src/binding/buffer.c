/* The buffer class: its fields, and its end. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/array_fields.h"
#include "binding/pending.h"

int lcl_buffer_collect(lua_State *L) {
  lcl_buffer_free(lcl_check_self(L, LCL_BUFFER));
  return 0;
}

static int buffer_close(lua_State *L) {
  Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  lcl_bequeath(L, 1);
  lcl_buffer_free(buffer);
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
  Handle handle = array->storage->handle;
  if (array->storage->promise) /* which is not freed, though it has no block */
    handle.target = array->storage;
  lcl_handle_push_description(L, &handle, lcl_show_layout(&array->layout).chars);
  return 1;
}

bool lcl_buffer_field(lua_State *L, const char *name) {
  const Array *array = check_self(L);
  if (lcl_array_field(L, array, name))
    return true;
  if (strcmp(name, "is_contiguous") == 0)
    lua_pushboolean(L, array->contiguous);
  else if (strcmp(name, "strides") == 0)
    lcl_push_axes(L, array, true);
  else if (strcmp(name, "offset") == 0)
    lua_pushinteger(L, (lua_Integer)(array->offset / array->layout.dtype->size));
  else if (strcmp(name, "base") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_OWN);
  else
    return false;
  return true;
}

const luaL_Reg lcl_buffer_metamethods[] = {{"__gc", lcl_buffer_collect},
                                           {"__close", buffer_close},
                                           {"__len", buffer_len},
                                           {"__tostring", buffer_describe},
                                           {NULL, NULL}};

const luaL_Reg lcl_buffer_methods[] = {
    {"free", buffer_free}, {"describe", buffer_describe}, {NULL, NULL}};
