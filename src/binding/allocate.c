/* Making buffers. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/elements.h"
#include "binding/nested.h"
#include "binding/object.h"
#include "binding/pending.h"
#include "runtime/upload.h"

/* Pushes a buffer on the device at index 1. */
static Buffer *allocate(lua_State *L, const Layout *layout, StorageKind kind, bool zeroed) {
  lcl_flush_before_allocating(L, lua_touserdata(L, 1), layout->bytes);
  Buffer *buffer = lcl_push_bare(L, 1, LCL_BUFFER, layout);
  size_t cleared = lcl_storage_allocate(L, &buffer->own, layout, kind);
  if (zeroed)
    lcl_fill(L, &buffer->array, cleared, (char[4]){0}, layout->bytes % 4 == 0 ? 4 : 1);
  return buffer;
}

static int allocate_from_arguments(lua_State *L, StorageKind kind, bool zeroed, const char *usage) {
  const Device *device = lcl_check_device(L);
  lcl_check_arity(L, 3, usage);
  Layout layout = lcl_check_layout(L, 3, lcl_check_dtype(L, 2));
  if (kind == STORAGE_SVM && !device->has_svm)
    lcl_invalid(L, "%s has no shared virtual memory (SVM); use dev:buffer", device->name);
  allocate(L, &layout, kind, zeroed);
  return 1;
}

static int device_buffer(lua_State *L) {
  return allocate_from_arguments(L, STORAGE_PLAIN, true, "dev:buffer(dtype, shape)");
}

static int device_empty(lua_State *L) {
  return allocate_from_arguments(L, STORAGE_PLAIN, false, "dev:empty(dtype, shape)");
}

static int device_svm(lua_State *L) {
  return allocate_from_arguments(L, STORAGE_SVM, true, "dev:svm(dtype, shape)");
}

/* core.scratch(device, dtype, shape) makes zeroes for a known-answer test. */
static int core_scratch(lua_State *L) {
  return allocate_from_arguments(L, STORAGE_SCRATCH, true, "core.scratch(device, dtype, shape)");
}

/* The arguments are a buffer, a table of its layout, and the dtype that was asked for or nil. */
static int write_table(lua_State *L) {
  const Array *array = lcl_check_array(L);
  const char *elements =
      (lua_isnil(L, 3) ? lcl_nested_pack_by_default : lcl_nested_pack)(L, 2, &array->layout);
  lcl_upload(L, array, 0, elements, array->layout.bytes);
  return 0;
}

static int device_array(lua_State *L) {
  lcl_check_device(L);
  lcl_check_arity(L, 3, "dev:array(data, dtype)");
  Layout layout = lcl_nested_layout(L, 2, lua_isnil(L, 3) ? NULL : lcl_check_dtype(L, 3));
  /* The buffer comes first: a small table of shared rows can stand for any amount of data. */
  Buffer *buffer = allocate(L, &layout, STORAGE_PLAIN, false);
  lua_pushcfunction(L, write_table);
  lua_pushvalue(L, -2);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 3);
  if (lua_pcall(L, 3, 0, 0) == LUA_OK)
    return 1;
  lcl_buffer_free(buffer);
  return lua_error(L);
}

const luaL_Reg lcl_device_buffer_methods[] = {{"buffer", device_buffer},
                                              {"empty", device_empty},
                                              {"svm", device_svm},
                                              {"array", device_array},
                                              {NULL, NULL}};

const luaL_Reg lcl_allocation_functions[] = {{"scratch", core_scratch}, {NULL, NULL}};
