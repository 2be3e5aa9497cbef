#include "stand_in.h"

#include "error.h"
#include "view.h"

/* The argument, if it is a view that needs a stand-in. The launch itself reports bad ones. */
static const Buffer *unaligned_view(lua_State *L, const Kernel *kernel, int index) {
  const Buffer *buffer =
      lua_type(L, index) == LUA_TUSERDATA ? luaL_testudata(L, index, LCL_BUFFER) : NULL;
  const Device *device = kernel->handle.device;
  bool needed = buffer && buffer->offset % device->alignment != 0 &&
                buffer->handle.device == device && !lcl_buffer_absence(buffer);
  return needed ? buffer : NULL;
}

static bool is_same_memory(const Buffer *a, const Buffer *b) {
  return a && a->base == b->base && a->offset == b->offset && a->layout.bytes == b->layout.bytes;
}

/* Copying one back would undo what the kernel wrote through the other. */
static void check_writers(lua_State *L, const Kernel *kernel, int first, int position) {
  const Buffer *view = lua_touserdata(L, first + position);
  for (int other = 0; other < kernel->parameter_count; other++) {
    const Buffer *buffer = luaL_testudata(L, first + other, LCL_BUFFER);
    if (buffer && kernel->parameters[other].writable && lcl_buffers_overlap(buffer, view) &&
        !is_same_memory(buffer, view))
      lcl_invalid(
          L,
          "kernel %s: argument %d (%s) overlaps argument %d and does not start at a multiple of "
          "%zu bytes, so only one of them can be written; declare the other const",
          kernel->name.chars, position + 1, kernel->parameters[position].declaration.chars,
          other + 1, kernel->handle.device->alignment);
  }
}

int lcl_stand_ins_make(lua_State *L, const Kernel *kernel, int first) {
  bool any = false;
  for (int position = 0; position < kernel->parameter_count; position++) {
    if (!unaligned_view(L, kernel, first + position))
      continue;
    any = true;
    if (kernel->parameters[position].writable)
      check_writers(L, kernel, first, position);
  }

  int count = 0;
  for (int position = 0; any && position < kernel->parameter_count; position++) {
    const Buffer *view = unaligned_view(L, kernel, first + position);
    if (!view)
      continue;
    luaL_checkstack(L, LUA_MINSTACK, "copying views");
    lua_pushvalue(L, first + position);
    lua_pushinteger(L, position);
    lcl_push_copy(L, first + position);
    for (int same = position; same < kernel->parameter_count; same++)
      if (is_same_memory(unaligned_view(L, kernel, first + same), view))
        lua_copy(L, -1, first + same);
    lua_pop(L, 1);
    count++;
  }
  return count;
}

void lcl_stand_ins_return(lua_State *L, const Kernel *kernel, int first, int count) {
  for (int index = first + kernel->parameter_count; count > 0; count--, index += 2) {
    Buffer *copy = lua_touserdata(L, first + (int)lua_tointeger(L, index + 1));
    bool written = false;
    for (int position = 0; position < kernel->parameter_count; position++)
      written |=
          kernel->parameters[position].writable && lua_touserdata(L, first + position) == copy;
    if (written)
      lcl_copy(L, lua_touserdata(L, index), copy);
    lcl_buffer_free(copy);
  }
}
