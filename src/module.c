/* lunacl.core: the C half of lunacl. lua/lunacl/init.lua makes the public API out of it. */
#include "base.h"

#include "allocate.h"
#include "discovery.h"
#include "disk_cache.h"
#include "download.h"
#include "error.h"
#include "event.h"
#include "icd.h"
#include "kernel.h"
#include "lunacl.h"
#include "profile.h"
#include "program.h"
#include "upload.h"
#include "view.h"

static int core_now(lua_State *L) {
  lua_pushnumber(L, lcl_now());
  return 1;
}

/* core.show(value) describes a value for an error message. */
static int core_show(lua_State *L) {
  lua_pushstring(L, lcl_show_value(L, 1).chars);
  return 1;
}

static int core_show_size(lua_State *L) {
  lua_pushstring(L, lcl_show_size((size_t)luaL_checkinteger(L, 1)).chars);
  return 1;
}

/* core.class(value) returns "Device", "Buffer"... or nil. */
static int core_class(lua_State *L) {
  static const char *const classes[] = {LCL_BUFFER, LCL_DEVICE, LCL_KERNEL, LCL_PROGRAM, LCL_EVENT};
  const char *name = NULL;
  for (size_t i = 0; i < LCL_COUNT(classes) && !name; i++)
    if (luaL_testudata(L, 1, classes[i]))
      name = strchr(classes[i], '.') + 1;
  lua_pushstring(L, name);
  return 1;
}

/* core.parameters(f) returns the names of a Lua function's parameters, or nil if it takes any
 * number. Hosts that sandbox their scripts leave `debug` out. */
static int core_parameters(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_Debug function;
  lua_pushvalue(L, 1);
  if (!lua_getinfo(L, ">u", &function) || function.isvararg)
    return 0;
  lua_createtable(L, function.nparams, 0);
  lua_pushvalue(L, 1);
  for (int i = 1; i <= function.nparams; i++) {
    const char *name = lua_getlocal(L, NULL, i);
    lua_pushstring(L, name ? name : "?");
    lua_rawseti(L, -3, i);
  }
  lua_pop(L, 1);
  return 1;
}

/* Hosts that sandbox their scripts leave `os` out, and the settings should hold there too. */
static int core_getenv(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  luaL_argcheck(L, strncmp(name, "LUNACL_", 7) == 0 || strncmp(name, "OCL_ICD_", 8) == 0, 1,
                "not one of lunacl's variables, nor of the loader's");
  lua_pushstring(L, getenv(name));
  return 1;
}

/* core.swap_bytes(elements, size) gives them the other byte order. */
static int core_swap_bytes(lua_State *L) {
  size_t length = 0, size = (size_t)luaL_checkinteger(L, 2);
  const char *elements = luaL_checklstring(L, 1, &length);
  luaL_argcheck(L, size > 0 && (size & (size - 1)) == 0 && length % size == 0, 2, "bad size");
  luaL_Buffer result;
  char *swapped = luaL_buffinitsize(L, &result, length);
  for (size_t i = 0; i < length; i++)
    swapped[i] = elements[i ^ (size - 1)];
  luaL_pushresultsize(&result, length);
  return 1;
}

/* core.convert(elements, from, to) gives them another dtype, as buffer:astype does. */
static int core_convert(lua_State *L) {
  size_t length = 0;
  const char *elements = luaL_checklstring(L, 1, &length);
  const Dtype *from = lcl_check_dtype(L, 2), *to = lcl_check_dtype(L, 3);
  size_t count = length / from->size;
  luaL_Buffer result;
  char *converted = luaL_buffinitsize(L, &result, count * to->size);
  for (size_t i = 0; i < count; i++)
    lcl_dtype_convert(from, elements + i * from->size, to, converted + i * to->size);
  luaL_pushresultsize(&result, count * to->size);
  return 1;
}

/* core.buffer_metamethods(functions) gives buffers their operators. */
static int core_buffer_metamethods(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  luaL_getmetatable(L, LCL_BUFFER);
  for (lua_pushnil(L); lua_next(L, 1); lua_rawset(L, 2)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  return 0;
}

int luaopen_lunacl_core(lua_State *L) {
  static const luaL_Reg functions[] = {{"now", core_now},
                                       {"show", core_show},
                                       {"show_size", core_show_size},
                                       {"class", core_class},
                                       {"parameters", core_parameters},
                                       {"getenv", core_getenv},
                                       {"convert", core_convert},
                                       {"swap_bytes", core_swap_bytes},
                                       {"buffer_metamethods", core_buffer_metamethods},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  lcl_state(L);
  lcl_open_error(L);
  lcl_open_discovery(L);
  lcl_open_icd(L);
  lcl_open_disk_cache(L);
  lcl_open_device(L);
  lcl_open_buffer(L);
  lcl_open_allocate(L);
  lcl_open_upload(L);
  lcl_open_download(L);
  lcl_open_view(L);
  lcl_open_profile(L);
  lcl_open_event(L);
  lcl_open_program(L);
  lcl_open_kernel(L);
  return 1;
}
