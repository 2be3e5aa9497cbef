/* Views, which share a buffer's memory, and copies, which do not. */
#ifndef LCL_VIEW_H
#define LCL_VIEW_H

#include "buffer.h"

/* Pushes a copy of the buffer at `index`, in the same kind of memory. */
Buffer *lcl_push_copy(lua_State *L, int index);

/* Between buffers of one size and kind of memory, which do not overlap. */
void lcl_copy(lua_State *L, const Buffer *target, const Buffer *source);

/* Adds view, overlaps and copy to the buffer class, and retype to the table on top. */
void lcl_open_view(lua_State *L);

#endif
