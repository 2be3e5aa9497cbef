#include "nested.h"

#include "error.h"

#include <limits.h>

Layout lcl_nested_layout(lua_State *L, int index, const Dtype *dtype) {
  if (!lua_istable(L, index))
    lcl_invalid(L, "data must be a table, got %s", lcl_show_value(L, index).chars);
  Layout layout = lcl_layout(dtype);
  for (lua_pushvalue(L, index); lua_istable(L, -1); lua_remove(L, -2)) {
    size_t extent = lua_rawlen(L, -1);
    if (extent == 0)
      lcl_invalid(L, "data is empty in dimension %d; every dimension needs at least one element",
                  layout.rank + 1);
    lcl_layout_extend(L, &layout, extent);
    lua_rawgeti(L, -1, 1);
  }
  lua_pop(L, 1);
  return layout;
}

typedef struct {
  const Layout *layout;
  char *next;
  size_t position[LAYOUT_MAX_RANK];
} Packer;

/* "data[2][3]". */
static Phrase show_position(const Packer *packer, int depth) {
  Text path = {0};
  for (int axis = 0; axis < depth; axis++)
    lcl_text_add(&path, "[%zu]", packer->position[axis]);
  return lcl_phrase("data%s", path.chars);
}

static void pack_row(lua_State *L, Packer *packer, int axis) {
  const Layout *layout = packer->layout;
  size_t extent = layout->shape[axis];
  if (!lua_istable(L, -1))
    lcl_invalid(L, "data is ragged: %s is %s, where a table of %zu is expected",
                show_position(packer, axis).chars, lcl_show_value(L, -1).chars, extent);
  if (lua_rawlen(L, -1) != extent)
    lcl_invalid(L, "data is ragged: %s has %zu elements, where %zu are expected",
                show_position(packer, axis).chars, (size_t)lua_rawlen(L, -1), extent);

  for (size_t i = 1; i <= extent; i++) {
    packer->position[axis] = i;
    lua_rawgeti(L, -1, (lua_Integer)i);
    if (axis + 1 < layout->rank)
      pack_row(L, packer, axis + 1);
    else if (lcl_dtype_store(L, -1, layout->dtype, packer->next))
      packer->next += layout->dtype->size;
    else
      lcl_invalid(L, "%s%s must be %s, got %s", lua_istable(L, -1) ? "data is ragged: " : "",
                  show_position(packer, axis + 1).chars, lcl_dtype_domain(layout->dtype).chars,
                  lcl_show_value(L, -1).chars);
    lua_pop(L, 1);
  }
}

const char *lcl_nested_pack(lua_State *L, int index, const Layout *layout) {
  luaL_checkstack(L, LAYOUT_MAX_RANK + 4, "packing a table");
  char *elements = lua_newuserdatauv(L, layout->bytes, 0);
  lua_pushvalue(L, index);
  pack_row(L, &(Packer){.layout = layout, .next = elements}, 0);
  lua_pop(L, 1);
  return elements;
}

static const char *push_row(lua_State *L, const Layout *layout, int axis, const char *next) {
  size_t extent = layout->shape[axis];
  lua_createtable(L, (int)lcl_min(extent, INT_MAX), 0);
  for (size_t i = 1; i <= extent; i++) {
    if (axis + 1 < layout->rank) {
      next = push_row(L, layout, axis + 1, next);
    } else {
      lcl_dtype_push(L, layout->dtype, next);
      next += layout->dtype->size;
    }
    lua_rawseti(L, -2, (lua_Integer)i);
  }
  return next;
}

void lcl_nested_push(lua_State *L, const Layout *layout, const char *elements) {
  luaL_checkstack(L, LAYOUT_MAX_RANK + 1, "building a table");
  push_row(L, layout, 0, elements);
}
