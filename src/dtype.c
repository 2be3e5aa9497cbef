#include "dtype.h"

#include "arguments.h"
#include "error.h"

#include <math.h>

static const Dtype dtypes[] = {
    {"int8", DTYPE_SIGNED, 1},     {"uint8", DTYPE_UNSIGNED, 1},  {"int16", DTYPE_SIGNED, 2},
    {"uint16", DTYPE_UNSIGNED, 2}, {"int32", DTYPE_SIGNED, 4},    {"uint32", DTYPE_UNSIGNED, 4},
    {"int64", DTYPE_SIGNED, 8},    {"uint64", DTYPE_UNSIGNED, 8}, {"float32", DTYPE_FLOAT, 4},
    {"float64", DTYPE_FLOAT, 8},
};

typedef union {
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
  float f32;
  double f64;
} Element;

const Dtype *lcl_check_dtype(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TSTRING)
    for (size_t i = 0; i < LCL_COUNT(dtypes); i++)
      if (strcmp(dtypes[i].name, lua_tostring(L, index)) == 0)
        return &dtypes[i];
  Text names = {0};
  for (size_t i = 0; i < LCL_COUNT(dtypes); i++)
    lcl_text_add(&names, "%s%s", i ? ", " : "", dtypes[i].name);
  lcl_invalid(L, "dtype must be one of %s; got %s", names.chars, lcl_show_value(L, index).chars);
}

/* uint64 has the range of int64 here: as everywhere in Lua, a negative integer stands for the
 * unsigned value with the same bits. */
static lua_Integer highest(const Dtype *dtype) {
  if (dtype->size == 8)
    return LUA_MAXINTEGER;
  return ((lua_Integer)1 << (dtype->size * 8 - (dtype->family == DTYPE_SIGNED))) - 1;
}

static lua_Integer lowest(const Dtype *dtype) {
  return dtype->family == DTYPE_SIGNED || dtype->size == 8 ? -highest(dtype) - 1 : 0;
}

static bool store_float(double number, const Dtype *dtype, void *element) {
  if (dtype->size == 8) {
    memcpy(element, &number, 8);
    return true;
  }
  float narrow = (float)number;
  memcpy(element, &narrow, 4);
  return !isinf(narrow) || isinf(number);
}

bool lcl_dtype_store(lua_State *L, int index, const Dtype *dtype, void *element) {
  if (dtype->family == DTYPE_FLOAT)
    return lua_type(L, index) == LUA_TNUMBER && store_float(lua_tonumber(L, index), dtype, element);
  lua_Integer value = 0;
  if (!lcl_to_integer(L, index, &value) || value < lowest(dtype) || value > highest(dtype))
    return false;
  switch (dtype->size) {
  case 1:
    memcpy(element, &(uint8_t){(uint8_t)value}, 1);
    break;
  case 2:
    memcpy(element, &(uint16_t){(uint16_t)value}, 2);
    break;
  case 4:
    memcpy(element, &(uint32_t){(uint32_t)value}, 4);
    break;
  default:
    memcpy(element, &(uint64_t){(uint64_t)value}, 8);
  }
  return true;
}

Phrase lcl_dtype_domain(const Dtype *dtype) {
  if (dtype->family == DTYPE_FLOAT)
    return lcl_phrase("a number in the range of %s", dtype->name);
  if (dtype->size == 8)
    return lcl_phrase("a 64-bit integer (%s)", dtype->name);
  return lcl_phrase("an integer from %lld to %lld (%s)", (long long)lowest(dtype),
                    (long long)highest(dtype), dtype->name);
}

void lcl_dtype_push(lua_State *L, const Dtype *dtype, const void *element) {
  Element value = {0};
  memcpy(&value, element, dtype->size);
  if (dtype->family == DTYPE_FLOAT) {
    lua_pushnumber(L, dtype->size == 4 ? value.f32 : value.f64);
    return;
  }
  uint64_t bits = dtype->size == 1   ? value.u8
                  : dtype->size == 2 ? value.u16
                  : dtype->size == 4 ? value.u32
                                     : value.u64;
  uint64_t sign = dtype->family == DTYPE_SIGNED ? (uint64_t)1 << (dtype->size * 8 - 1) : 0;
  lua_pushinteger(L, (lua_Integer)((bits ^ sign) - sign));
}
