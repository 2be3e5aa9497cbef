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

static void store_integer(uint64_t value, const Dtype *dtype, void *element) {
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
    memcpy(element, &value, 8);
  }
}

bool lcl_dtype_store(lua_State *L, int index, const Dtype *dtype, void *element) {
  if (dtype->family == DTYPE_FLOAT)
    return lua_type(L, index) == LUA_TNUMBER && store_float(lua_tonumber(L, index), dtype, element);
  lua_Integer value = 0;
  if (!lcl_to_integer(L, index, &value) || value < lowest(dtype) || value > highest(dtype))
    return false;
  store_integer((uint64_t)value, dtype, element);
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

static double load_float(const Dtype *dtype, const void *element) {
  Element value = {0};
  memcpy(&value, element, dtype->size);
  return dtype->size == 4 ? value.f32 : value.f64;
}

/* With the sign extended, if it has one. */
static uint64_t load_integer(const Dtype *dtype, const void *element) {
  Element value = {0};
  memcpy(&value, element, dtype->size);
  uint64_t bits = dtype->size == 1   ? value.u8
                  : dtype->size == 2 ? value.u16
                  : dtype->size == 4 ? value.u32
                                     : value.u64;
  uint64_t sign = dtype->family == DTYPE_SIGNED ? (uint64_t)1 << (dtype->size * 8 - 1) : 0;
  return (bits ^ sign) - sign;
}

void lcl_dtype_push(lua_State *L, const Dtype *dtype, const void *element) {
  if (dtype->family == DTYPE_FLOAT)
    lua_pushnumber(L, load_float(dtype, element));
  else
    lua_pushinteger(L, (lua_Integer)load_integer(dtype, element));
}

static uint64_t saturate(double number, const Dtype *dtype) {
  if (isnan(number))
    return 0;
  if (dtype->family == DTYPE_UNSIGNED && dtype->size == 8)
    return number <= 0 ? 0 : number >= 0x1p64 ? UINT64_MAX : (uint64_t)number;
  return (uint64_t)(number <= (double)lowest(dtype)    ? lowest(dtype)
                    : number >= (double)highest(dtype) ? highest(dtype)
                                                       : (lua_Integer)number);
}

void lcl_dtype_convert(const Dtype *from, const void *element, const Dtype *to, void *converted) {
  if (from->family == DTYPE_FLOAT && to->family == DTYPE_FLOAT) {
    store_float(load_float(from, element), to, converted);
    return;
  }
  uint64_t bits = from->family == DTYPE_FLOAT ? saturate(load_float(from, element), to)
                                              : load_integer(from, element);
  bool is_signed = from->family == DTYPE_SIGNED;
  if (to->family != DTYPE_FLOAT)
    store_integer(bits, to, converted);
  else if (to->size == 4) /* not by way of a double, which would round twice */
    store_float(is_signed ? (float)(int64_t)bits : (float)bits, to, converted);
  else
    store_float(is_signed ? (double)(int64_t)bits : (double)bits, to, converted);
}

bool lcl_half_store(lua_State *L, int index, void *element) {
  if (lua_type(L, index) != LUA_TNUMBER)
    return false;
  double number = lua_tonumber(L, index), size = number < 0 ? -number : number;
  uint16_t bits = isnan(number) ? 0x7E00 : 0x7C00;
  if (size < 65520) {
    /* Counted in its last place, a half is below 2048, and that count carries into the exponent. */
    double steps = size * 0x1p24;
    for (bits = 0; steps >= 2048; bits += 1024)
      steps /= 2;
    uint16_t whole = (uint16_t)steps;
    bits += whole + (steps - whole > 0.5 || (steps - whole == 0.5 && whole % 2 == 1));
  }
  bits |= signbit(number) ? 0x8000 : 0;
  memcpy(element, &bits, sizeof bits);
  return size < 65520 || !isfinite(number);
}
