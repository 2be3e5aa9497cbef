#include "view.h"

#include "allocate.h"
#include "arguments.h"
#include "class.h"
#include "command.h"
#include "error.h"
#include "reclaim.h"

typedef struct {
  const Buffer *target, *source;
} Copy;

static cl_int try_copy(lua_State *L, Context *context, void *data) {
  const Copy *copy = data;
  return lcl_enqueue_copy(context, lcl_buffer_block(L, copy->target), copy->target->offset,
                          lcl_buffer_block(L, copy->source), copy->source->offset,
                          copy->source->layout.bytes);
}

void lcl_copy(lua_State *L, const Buffer *target, const Buffer *source) {
  lcl_attempt(L, source->handle.device,
              &(Request){.action = "copy",
                         .layout = &source->layout,
                         .run = try_copy,
                         .data = &(Copy){target, source}});
}

Buffer *lcl_push_copy(lua_State *L, int index) {
  const Buffer *source = lua_touserdata(L, index);
  bool svm = lcl_buffer_block(L, source)->svm != NULL;
  lua_getiuservalue(L, index, USER_VALUE_DEVICE);
  Buffer *copy =
      lcl_allocate(L, lua_gettop(L), &source->layout, svm ? ALLOCATE_SVM : ALLOCATE_UNSET);
  lua_remove(L, -2);
  lcl_copy(L, copy, source);
  return copy;
}

static int buffer_copy(lua_State *L) {
  lcl_check_buffer(L);
  lcl_check_arity(L, 1, "buffer:copy()");
  lcl_push_copy(L, 1);
  return 1;
}

/* A view of the buffer at index 1, from `offset` bytes into it. */
static int push_view(lua_State *L, const Buffer *parent, size_t offset, const Layout *layout) {
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  Buffer *view = lcl_buffer_new(L, -1, layout);
  if (parent->base == parent)
    lua_pushvalue(L, 1);
  else
    lua_getiuservalue(L, 1, USER_VALUE_OWN);
  view->base = parent->base;
  view->offset = parent->offset + offset;
  lcl_handle_attach(&view->handle, lua_touserdata(L, -1));
  lua_setiuservalue(L, -2, USER_VALUE_OWN);
  return 1;
}

static int buffer_view(lua_State *L) {
  const Buffer *parent = lcl_check_buffer(L);
  lcl_check_arity(L, 3, "buffer:view(first, shape)");
  size_t skipped = lcl_check_positive(L, 2, "first") - 1, total = parent->layout.count;
  Layout layout = lcl_check_layout(L, 3, parent->layout.dtype);
  if (skipped > total || layout.count > total - skipped)
    lcl_invalid(L, "shape has %zu elements, which from first = %zu run past the buffer's %zu",
                layout.count, skipped + 1, total);
  return push_view(L, parent, skipped * layout.dtype->size, &layout);
}

/* core.retype(buffer, dtype) is a view of the same bits as another dtype of the same size. */
static int core_retype(lua_State *L) {
  const Buffer *parent = lcl_check_buffer(L);
  Layout layout = parent->layout;
  layout.dtype = lcl_check_dtype(L, 2);
  luaL_argcheck(L, layout.dtype->size == parent->layout.dtype->size, 2, "of another size");
  return push_view(L, parent, 0, &layout);
}

static int buffer_overlaps(lua_State *L) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER), *other = luaL_testudata(L, 2, LCL_BUFFER);
  lcl_check_arity(L, 2, "buffer:overlaps(other)");
  if (!other)
    lcl_invalid(L, "other must be a buffer, got %s", lcl_show_value(L, 2).chars);
  lua_pushboolean(L, lcl_buffers_overlap(buffer, other));
  return 1;
}

void lcl_open_view(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"view", buffer_view}, {"overlaps", buffer_overlaps}, {"copy", buffer_copy}, {NULL, NULL}};
  lcl_extend_class(L, LCL_BUFFER, methods);
  lua_pushcfunction(L, core_retype);
  lua_setfield(L, -2, "retype");
}
