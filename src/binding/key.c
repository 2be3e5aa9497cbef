#include "binding/key.h"

#include "binding/object.h"
#include "binding/parts.h"

/* Seven bits to a byte. Lua keeps only one copy of a string of up to 40, so those
 * cost no memory. */
void lcl_key_add_number(luaL_Buffer *key, uint64_t number) {
  for (; number >= 0x80; number >>= 7)
    luaL_addchar(key, (char)(number | 0x80));
  luaL_addchar(key, (char)number);
}

bool lcl_key_add_array(luaL_Buffer *key, const Array *array) {
  if (lcl_array_absence(array))
    return false;
  const Layout *layout = &array->layout;
  const Device *device = lcl_array_device(array);
  int alignment = __builtin_ctzll(array->offset / layout->dtype->size | 16);
  luaL_addchar(key, array->contiguous ? 'c' : 's');
  lcl_key_add_number(key, device->serial);
  lcl_key_add_number(key, (uint64_t)device->generation);
  lcl_key_add_number(key, (uint64_t)(layout->dtype - lcl_dtypes) * 8 + alignment);
  lcl_key_add_number(key, layout->rank);
  for (int axis = 0; axis < layout->rank; axis++) {
    lcl_key_add_number(key, layout->shape[axis]);
    if (!array->contiguous)
      lcl_key_add_number(key, (uint64_t)array->strides[axis]);
  }
  return true;
}

/* Its kind, its sign if it is an integer, and which dtypes hold it. */
static void add_scalar(lua_State *L, luaL_Buffer *key, int index) {
  bool is_integer = lua_isinteger(L, index);
  lua_Integer integer = is_integer ? lua_tointeger(L, index) : 0;
  double number = lua_tonumber(L, index);
  uint64_t holders = 0;
  for (size_t i = 0; i < DTYPE_COUNT; i++)
    holders = 2 * holders + (is_integer ? lcl_dtype_holds_integer(&lcl_dtypes[i], integer)
                                        : lcl_dtype_holds_float(&lcl_dtypes[i], number));
  luaL_addchar(key, !is_integer ? 'f' : integer < 0 ? '-' : '+');
  lcl_key_add_number(key, holders);
}

bool lcl_key_add_value(lua_State *L, luaL_Buffer *key, int index) {
  int type = lua_type(L, index);
  const Buffer *buffer = type == LUA_TUSERDATA ? luaL_testudata(L, index, LCL_BUFFER) : NULL;
  if (buffer)
    return lcl_key_add_array(key, &buffer->array);
  if (type == LUA_TNUMBER)
    add_scalar(L, key, index);
  else if (type == LUA_TBOOLEAN)
    luaL_addchar(key, 'b');
  else
    return false;
  return true;
}

/* core.key(...) gives nil if a value has no key. */
static int core_key(lua_State *L) {
  int count = lua_gettop(L);
  luaL_Buffer key;
  luaL_buffinit(L, &key);
  for (int index = 1; index <= count; index++) {
    if (!lcl_key_add_value(L, &key, index)) {
      lua_pushnil(L);
      return 1;
    }
  }
  luaL_pushresult(&key);
  return 1;
}

const luaL_Reg lcl_key_functions[] = {{"key", core_key}, {NULL, NULL}};
