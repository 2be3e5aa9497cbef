/* Moving the elements of views that are not contiguous. That takes kernels, which are built in Lua,
 * so lunacl.classes hands the core two functions for it. The arguments are stack indices. */
#ifndef LCL_STRIDED_H
#define LCL_STRIDED_H

#include "binding/object.h"

/* Keeps the table at `index`, which has gather and scatter. */
void lcl_set_movers(lua_State *L, int index);

/* Between a contiguous buffer and as many of the view's elements, after `skipped` of them. */
void lcl_gather(lua_State *L, int view, size_t skipped, int packed);
void lcl_scatter(lua_State *L, int view, size_t skipped, int packed);

/* Pushes a contiguous copy of any buffer, in the same kind of memory. */
Buffer *lcl_push_copy(lua_State *L, int index);

/* Pushes a buffer to be closed, for some of `count` elements on their way to or from the view. */
const Array *lcl_push_piece(lua_State *L, int view, size_t count);

#endif
