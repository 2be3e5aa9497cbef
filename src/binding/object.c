#include "binding/object.h"

#include "binding/arguments.h"

void *lcl_handle_new(lua_State *L, int device_index, const char *type, size_t size) {
  device_index = lua_absindex(L, device_index);
  Handle *handle = lua_newuserdatauv(L, size, USER_VALUE_OWN);
  memset(handle, 0, size);
  handle->device = lua_touserdata(L, device_index);
  lua_pushvalue(L, device_index);
  lua_setiuservalue(L, -2, USER_VALUE_DEVICE);
  luaL_setmetatable(L, type);
  return handle;
}

void lcl_handle_push_description(lua_State *L, const Handle *handle, const char *description) {
  lua_pushfstring(L, "%s on %s%s", description, handle->device->name,
                  lcl_handle_absence(handle) ? " (freed)" : "");
}

Device *lcl_check_device(lua_State *L) {
  return lcl_check_self(L, LCL_DEVICE);
}

Handle *lcl_push_event(lua_State *L, int device_index) {
  return lcl_handle_new(L, device_index, LCL_EVENT, sizeof(Handle));
}

Buffer *lcl_push_bare(lua_State *L, int device_index, const char *type, const Layout *layout) {
  Buffer *buffer = lcl_handle_new(L, device_index, type, sizeof *buffer);
  buffer->array.storage = &buffer->own;
  lcl_array_arrange(&buffer->array, layout, NULL);
  return buffer;
}

void lcl_share_storage(lua_State *L, Array *view, const Array *parent) {
  if (parent->is_view)
    lua_getiuservalue(L, 1, USER_VALUE_OWN);
  else
    lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, USER_VALUE_OWN);
  view->storage = parent->storage;
  view->is_view = true;
}

Buffer *lcl_push_buffer_beside(lua_State *L, int index, const Layout *layout) {
  bool svm = lcl_array_block(L, lcl_array_at(L, index))->svm != NULL;
  lua_getiuservalue(L, index, USER_VALUE_DEVICE);
  Buffer *buffer = lcl_push_bare(L, -1, LCL_BUFFER, layout);
  lua_remove(L, -2);
  lcl_storage_allocate(L, &buffer->own, layout, svm ? STORAGE_SVM : STORAGE_PLAIN);
  return buffer;
}

const Array *lcl_check_array(lua_State *L) {
  const Buffer *buffer = lcl_check_self(L, LCL_BUFFER);
  if (!buffer->array.storage->promise || lcl_array_absence(&buffer->array))
    lcl_array_block(L, &buffer->array);
  return &buffer->array;
}

void lcl_buffer_free(Buffer *buffer) {
  buffer->array.storage = &buffer->own;
  buffer->array.is_view = false;
  lcl_storage_free(&buffer->own);
}
