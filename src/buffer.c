#include "buffer.h"

#include "arguments.h"
#include "class.h"
#include "error.h"

Buffer *lcl_buffer_new(lua_State *L, int device_index, const Layout *layout) {
  Buffer *buffer = lcl_handle_new(L, device_index, LCL_BUFFER, sizeof *buffer);
  buffer->base = buffer;
  buffer->layout = *layout;
  return buffer;
}

void lcl_buffer_attach(Buffer *buffer, Block *block, const Phrase *origin) {
  block->layout = buffer->layout;
  block->origin = *origin;
  lcl_pool_use(buffer->handle.device->context, block);
  lcl_handle_attach(&buffer->handle, block);
}

const char *lcl_buffer_absence(const Buffer *buffer) {
  const char *absence = lcl_handle_absence(&buffer->handle);
  if (absence || !lcl_handle_absence(&buffer->base->handle))
    return absence;
  return "is a view of one that was freed";
}

Block *lcl_buffer_block(lua_State *L, const Buffer *buffer) {
  const char *absence = lcl_buffer_absence(buffer);
  if (absence)
    lcl_invalid(L, "the buffer %s", absence);
  return lcl_handle_check(L, &buffer->base->handle, "buffer");
}

bool lcl_buffers_overlap(const Buffer *a, const Buffer *b) {
  size_t a_start = a->offset, b_start = b->offset;
  if (a->base != b->base) { /* a host application can still have given both the same memory */
    if (lcl_buffer_absence(a) || lcl_buffer_absence(b))
      return false;
    const Block *a_block = a->base->handle.target, *b_block = b->base->handle.target;
    if (!a_block->shared || a_block->whole != b_block->whole)
      return false;
    a_start += a_block->start, b_start += b_block->start;
  }
  return a_start < b_start + b->layout.bytes && b_start < a_start + a->layout.bytes;
}

Buffer *lcl_check_buffer(lua_State *L) {
  Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  lcl_buffer_block(L, buffer);
  return buffer;
}

void lcl_buffer_free(Buffer *buffer) {
  Block *block = lcl_handle_detach(&buffer->handle);
  if (block && buffer->base == buffer)
    lcl_pool_recycle(buffer->handle.device->context, block);
}

static int buffer_close(lua_State *L) {
  lcl_buffer_free(lcl_check_self(L, LCL_BUFFER));
  return 0;
}

static int buffer_free(lua_State *L) {
  lcl_check_arity(L, 1, "buffer:free()");
  return buffer_close(L);
}

static int buffer_len(lua_State *L) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  lua_pushinteger(L, (lua_Integer)buffer->layout.count);
  return 1;
}

static int buffer_describe(lua_State *L) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  lcl_check_arity(L, 1, "buffer:describe()");
  const Handle *owner =
      lcl_handle_absence(&buffer->handle) ? &buffer->handle : &buffer->base->handle;
  lcl_handle_push_description(L, owner, lcl_show_layout(&buffer->layout).chars);
  return 1;
}

static bool buffer_field(lua_State *L, const char *name) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  if (strcmp(name, "shape") == 0)
    lcl_layout_push_shape(L, &buffer->layout);
  else if (strcmp(name, "dtype") == 0)
    lua_pushstring(L, buffer->layout.dtype->name);
  else if (strcmp(name, "bytes") == 0)
    lua_pushinteger(L, (lua_Integer)buffer->layout.bytes);
  else if (strcmp(name, "device") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  else if (strcmp(name, "freed") == 0)
    lua_pushboolean(L, lcl_buffer_absence(buffer) != NULL);
  else if (strcmp(name, "base") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_OWN);
  else if (strcmp(name, "offset") == 0)
    lua_pushinteger(L, (lua_Integer)(buffer->offset / buffer->layout.dtype->size));
  else
    return false;
  return true;
}

void lcl_open_buffer(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__gc", buffer_close},
                                         {"__close", buffer_close},
                                         {"__len", buffer_len},
                                         {"__tostring", buffer_describe},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {
      {"free", buffer_free}, {"describe", buffer_describe}, {NULL, NULL}};
  static const Class definition = {LCL_BUFFER, metamethods, methods, buffer_field};
  lcl_define_class(L, &definition);
}
