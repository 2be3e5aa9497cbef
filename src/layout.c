#include "layout.h"

#include "arguments.h"
#include "error.h"

Layout lcl_layout(const Dtype *dtype) {
  return (Layout){.dtype = dtype, .count = 1, .bytes = dtype->size};
}

void lcl_layout_extend(lua_State *L, Layout *layout, size_t extent) {
  if (layout->rank == LAYOUT_MAX_RANK)
    lcl_invalid(L, "shape has more than %d dimensions", LAYOUT_MAX_RANK);
  layout->shape[layout->rank++] = extent;
  if (extent > (size_t)PTRDIFF_MAX / layout->bytes)
    lcl_invalid(L, "shape overflows: %s has more bytes than an address can count",
                lcl_show_layout(layout).chars);
  layout->count *= extent;
  layout->bytes *= extent;
}

static size_t count_entries(lua_State *L, int index) {
  size_t entries = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    entries++;
  return entries;
}

Layout lcl_check_layout(lua_State *L, int shape_index, const Dtype *dtype) {
  Layout layout = lcl_layout(dtype);
  if (lua_type(L, shape_index) == LUA_TNUMBER) {
    lcl_layout_extend(L, &layout, lcl_check_positive(L, shape_index, "shape"));
    return layout;
  }
  if (!lua_istable(L, shape_index))
    lcl_invalid(L, "shape must be a positive integer or a list of them, got %s",
                lcl_show_value(L, shape_index).chars);
  size_t rank = count_entries(L, shape_index);
  if (rank == 0)
    lcl_invalid(L, "shape is an empty list; it needs at least one dimension");
  for (size_t axis = 1; axis <= rank; axis++) {
    lua_rawgeti(L, shape_index, (lua_Integer)axis);
    lcl_layout_extend(L, &layout, lcl_check_positive(L, -1, lcl_phrase("shape[%zu]", axis).chars));
    lua_pop(L, 1);
  }
  return layout;
}

void lcl_layout_push_shape(lua_State *L, const Layout *layout) {
  lua_createtable(L, layout->rank, 0);
  for (int axis = 0; axis < layout->rank; axis++) {
    lua_pushinteger(L, (lua_Integer)layout->shape[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
}

Phrase lcl_show_layout(const Layout *layout) {
  Text extents = {0};
  for (int axis = 0; axis < layout->rank; axis++)
    lcl_text_add(&extents, "%s%zu", axis ? ", " : "", layout->shape[axis]);
  return lcl_phrase("%s[%s]", layout->dtype->name, extents.chars);
}
