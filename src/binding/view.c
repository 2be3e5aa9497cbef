/* Views, which share a buffer's storage, and copies, which do not. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/elements.h"
#include "binding/pending.h"
#include "binding/strided.h"
#include "runtime/overlap.h"

static int buffer_copy(lua_State *L) {
  lcl_check_contents(L, false);
  lcl_check_arity(L, 1, "buffer:copy()");
  lcl_push_copy(L, 1);
  return 1;
}

/* A view of the storage of the buffer at index 1, from `offset` bytes into that. */
static int push_view(lua_State *L, size_t offset, const Layout *layout, const ptrdiff_t *strides) {
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  Array *view = &lcl_push_bare(L, -1, LCL_BUFFER, layout)->array;
  const Array *parent = lcl_check_array(L);
  lcl_array_arrange(view, layout, strides);
  view->offset = layout->count > 0 ? offset : 0;
  if (!lcl_array_is_within(view, LCL_OWNER(parent->storage, Buffer, own)->array.layout.bytes))
    lcl_invalid(L, "a view of %s would reach outside its memory", lcl_show_layout(layout).chars);
  lcl_share_storage(L, view, parent);
  return 1;
}

static int buffer_view(lua_State *L) {
  const Array *parent = lcl_check_array(L);
  lcl_check_arity(L, 3, "buffer:view(first, shape)");
  if (lua_type(L, 2) != LUA_TNUMBER || lua_isnil(L, 3))
    lcl_invalid(L,
                "the call is buffer:view(first, shape), got %s and %s; reshape gives all the "
                "elements another shape, and bitcast another dtype",
                lcl_show_value(L, 2).chars, lcl_show_value(L, 3).chars);
  size_t skipped = lcl_check_positive(L, 2, "first") - 1, total = parent->layout.count;
  Layout layout = lcl_check_layout(L, 3, parent->layout.dtype);
  if (!parent->contiguous)
    lcl_invalid(
        L, "view needs a contiguous buffer, and this %s is not; index it, or take its contiguous()",
        lcl_show_layout(&parent->layout).chars);
  if (skipped > total || layout.count > total - skipped)
    lcl_invalid(L, "shape has %zu elements, which from first = %zu run past the buffer's %zu",
                layout.count, skipped + 1, total);
  return push_view(L, parent->offset + skipped * layout.dtype->size, &layout, NULL);
}

/* core.restride(buffer, offset, shape, strides, dtype) is any view of the buffer's storage. The
 * offset is from the start of that, in elements of the dtype, which is the buffer's by default. */
static int core_restride(lua_State *L) {
  const Array *parent = lcl_check_array(L);
  const Dtype *dtype = lua_isnoneornil(L, 5) ? parent->layout.dtype : lcl_check_dtype(L, 5);
  Layout layout = lcl_check_layout(L, 3, dtype);
  luaL_checktype(L, 4, LUA_TTABLE);
  ptrdiff_t strides[LAYOUT_MAX_RANK];
  for (int axis = 0; axis < layout.rank; axis++) {
    lua_rawgeti(L, 4, axis + 1);
    strides[axis] = (ptrdiff_t)luaL_checkinteger(L, -1);
    lua_pop(L, 1);
  }
  return push_view(L, (size_t)luaL_checkinteger(L, 2) * dtype->size, &layout, strides);
}

static int buffer_overlaps(lua_State *L) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER), *other = luaL_testudata(L, 2, LCL_BUFFER);
  lcl_check_arity(L, 2, "buffer:overlaps(other)");
  if (!other)
    lcl_invalid(L, "other must be a buffer, got %s", lcl_show_value(L, 2).chars);
  lua_pushboolean(L, lcl_arrays_overlap(&buffer->array, &other->array));
  return 1;
}

/* core.clashes(out, ...): whether one of the values is a buffer that a kernel cannot read while it
 * writes `out`, element for element. */
static int core_clashes(lua_State *L) {
  const Array *out = lcl_check_array(L);
  bool clashes = false;
  for (int index = lua_gettop(L); index > 1 && !clashes; index--) {
    const Buffer *other = luaL_testudata(L, index, LCL_BUFFER);
    clashes = other && lcl_arrays_clash(out, &other->array);
  }
  lua_pushboolean(L, clashes);
  return 1;
}

/* core.is_plain(buffer) tells whether it is a buffer that is neither freed nor in SVM. */
static int core_is_plain(lua_State *L) {
  const Buffer *buffer = luaL_testudata(L, 1, LCL_BUFFER);
  lua_pushboolean(L,
                  buffer && !lcl_array_absence(&buffer->array) &&
                      (buffer->array.storage->promise || !lcl_array_block(L, &buffer->array)->svm));
  return 1;
}

/* core.set_movers(movers) */
static int core_set_movers(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lcl_set_movers(L, 1);
  return 0;
}

const luaL_Reg lcl_buffer_view_methods[] = {
    {"view", buffer_view}, {"overlaps", buffer_overlaps}, {"copy", buffer_copy}, {NULL, NULL}};

const luaL_Reg lcl_view_functions[] = {{"restride", core_restride},
                                       {"clashes", core_clashes},
                                       {"is_plain", core_is_plain},
                                       {"set_movers", core_set_movers},
                                       {NULL, NULL}};
