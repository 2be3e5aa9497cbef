/* The arguments of read and write, which buffers and pinned arrays share. */
#ifndef LCL_TRANSFER_ARGUMENTS_H
#define LCL_TRANSFER_ARGUMENTS_H

#include "runtime/array.h"

/* Of an array's elements. */
typedef struct {
  size_t skipped, count;
} Range;

/* What `first` and `count` name in the options at index 2; all of them by default. */
Range lcl_check_range(lua_State *L, const Array *array);

/* Its `timeout`, or the device's. */
double lcl_check_timeout(lua_State *L, const Array *array);

/* The pinned array at `index`, which is to be moved to or from `array`. */
const Array *lcl_check_partner(lua_State *L, int index, const char *name, const Array *array);

typedef struct {
  Range range;
  const Array *host; /* or else: */
  const char *bytes; /* which a value on the stack holds */
} Payload;

/* The data at index 2 with the options at 3. Only with `takes_host` may it be a pinned array. */
Payload lcl_check_payload(lua_State *L, const Array *array, bool takes_host);

/* Stores the value at `index` as an element of the array's, or raises. */
void lcl_check_element(lua_State *L, int index, const Array *array, char element[DTYPE_MAX_SIZE]);

#endif
