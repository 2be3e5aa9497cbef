/* The fields that buffers, pinned arrays and images have in common. */
#ifndef LCL_ARRAY_FIELDS_H
#define LCL_ARRAY_FIELDS_H

#include "runtime/array.h"

/* A FieldReader, for the object at index 1, whose array that is. */
bool lcl_array_field(lua_State *L, const Array *array, const char *name);

/* Pushes a new list of its extents or its strides. It differs from a plain one only in that it
 * prints its numbers. */
void lcl_push_axes(lua_State *L, const Array *array, bool strides);

#endif
