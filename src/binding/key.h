/* The parts of a key: all that the plan of an operation may depend on, as a short string. */
#ifndef LCL_KEY_H
#define LCL_KEY_H

#include "runtime/array.h"

void lcl_key_add_number(luaL_Buffer *key, uint64_t number);

/* Returns false if it was freed. */
bool lcl_key_add_array(luaL_Buffer *key, const Array *array);

/* Takes a buffer, a number or a boolean. Returns false for anything else, and for a buffer that was
 * freed. The index is absolute. */
bool lcl_key_add_value(lua_State *L, luaL_Buffer *key, int index);

#endif
