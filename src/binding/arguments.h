/* Checks of Lua arguments that raise `invalid`. None of them runs a metamethod. */
#ifndef LCL_ARGUMENTS_H
#define LCL_ARGUMENTS_H

#include "base/base.h"

/* The userdata of class `type` that a method was called on. */
void *lcl_check_self(lua_State *L, const char *type);

/* Raises if the call has more than `most` arguments, self included. */
void lcl_check_arity(lua_State *L, int most, const char *usage);

/* Whether the value is a number with a whole value. Strings do not count. */
bool lcl_to_integer(lua_State *L, int index, lua_Integer *value);

size_t lcl_check_positive(lua_State *L, int index, const char *name);

/* Where the key and the value on top, as from lua_next, stand in a list of `length`: from 1, or 0
 * for the count that table.pack adds, or -1 if they do not belong in it. */
lua_Integer lcl_list_place(lua_State *L, size_t length);

/* A time-out of zero or more seconds; `fallback` for nil. */
double lcl_check_seconds(lua_State *L, int index, double fallback);

/* Accepts nil, or a table whose keys are all among `known`, a list that ends in NULL. */
void lcl_check_options(lua_State *L, int index, const char *const *known);

/* Pushes one option, or nil. Returns whether it was given. */
bool lcl_push_option(lua_State *L, int index, const char *name);

#endif
