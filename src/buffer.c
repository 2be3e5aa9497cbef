#include "buffer.h"

#include "arguments.h"
#include "class.h"

Buffer *lcl_buffer_new(lua_State *L, int device_index, const Layout *layout) {
  Buffer *buffer = lcl_handle_new(L, device_index, LCL_BUFFER, sizeof *buffer);
  buffer->layout = *layout;
  return buffer;
}

void lcl_buffer_attach(Buffer *buffer, Block *block, const Phrase *origin) {
  block->layout = buffer->layout;
  block->origin = *origin;
  lcl_pool_use(buffer->handle.device->context, block);
  lcl_handle_attach(&buffer->handle, block);
}

Block *lcl_buffer_block(lua_State *L, const Buffer *buffer) {
  return lcl_handle_check(L, &buffer->handle, "buffer");
}

Buffer *lcl_check_buffer(lua_State *L) {
  Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  lcl_buffer_block(L, buffer);
  return buffer;
}

static int buffer_free(lua_State *L) {
  Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  Block *block = lcl_handle_detach(&buffer->handle);
  if (block)
    lcl_pool_recycle(buffer->handle.device->context, block);
  return 0;
}

static int buffer_len(lua_State *L) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  lua_pushinteger(L, (lua_Integer)buffer->layout.count);
  return 1;
}

static int buffer_tostring(lua_State *L) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  lcl_handle_push_description(L, &buffer->handle, lcl_show_layout(&buffer->layout).chars);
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
    lua_pushboolean(L, lcl_handle_absence(&buffer->handle) != NULL);
  else
    return false;
  return true;
}

void lcl_open_buffer(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__gc", buffer_free},
                                         {"__close", buffer_free},
                                         {"__len", buffer_len},
                                         {"__tostring", buffer_tostring},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {{"free", buffer_free}, {NULL, NULL}};
  static const Class definition = {LCL_BUFFER, metamethods, methods, buffer_field};
  lcl_define_class(L, &definition);
}
