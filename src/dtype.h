/* Element types, and single values between Lua and their bytes. */
#ifndef LCL_DTYPE_H
#define LCL_DTYPE_H

#include "text.h"

typedef enum { DTYPE_SIGNED, DTYPE_UNSIGNED, DTYPE_FLOAT } DtypeFamily;

typedef struct {
  const char *name;
  DtypeFamily family;
  size_t size;
} Dtype;

enum { DTYPE_MAX_SIZE = 8 };

const Dtype *lcl_check_dtype(lua_State *L, int index);

/* Stores the Lua value as one element. Returns false if the type cannot hold it. */
bool lcl_dtype_store(lua_State *L, int index, const Dtype *dtype, void *element);

/* What lcl_dtype_store accepts: "an integer from 0 to 255 (uint8)". */
Phrase lcl_dtype_domain(const Dtype *dtype);

void lcl_dtype_push(lua_State *L, const Dtype *dtype, const void *element);

/* Floats are cut towards zero and saturate, with NaN as 0. Integers wrap. */
void lcl_dtype_convert(const Dtype *from, const void *element, const Dtype *to, void *converted);

/* Stores the Lua value as the nearest half float. Returns false if it is out of that range. */
bool lcl_half_store(lua_State *L, int index, void *element);

#endif
