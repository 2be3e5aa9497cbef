/* The functions of lunacl.h, but for lunacl_preload, which only the static library has. */
#include "base.h"

#include "buffer.h"
#include "error.h"
#include "lunacl.h"
#include "reclaim.h"

void lunacl_set_memory_limit(lua_State *L, size_t bytes) {
  lcl_state(L)->ceiling = bytes;
}

static void *check_object(lua_State *L, int index, const char *type) {
  luaL_checkstack(L, LUA_MINSTACK, type);
  void *object = luaL_testudata(L, index, type);
  if (!object)
    lcl_invalid(L, "the host application needs a %s, got %s", type, lcl_show_value(L, index).chars);
  return object;
}

cl_context lunacl_context(lua_State *L, int index) {
  return lcl_context(L, check_object(L, index, LCL_DEVICE))->handle;
}

cl_command_queue lunacl_queue(lua_State *L, int index) {
  return lcl_context(L, check_object(L, index, LCL_DEVICE))->queue.handle;
}

typedef struct {
  Buffer *buffer;
  cl_mem memory;
  Phrase origin;
} Import;

static cl_int try_import(lua_State *L, Context *context, void *data) {
  Import *import = data;
  const Layout *layout = &import->buffer->layout;
  cl_context owner = NULL;
  cl_mem parent = NULL;
  size_t bytes = 0, start = 0;
  cl_int status =
      clGetMemObjectInfo(import->memory, CL_MEM_CONTEXT, sizeof(cl_context), &owner, NULL);
  if (status == CL_SUCCESS)
    status = clGetMemObjectInfo(import->memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
  if (status == CL_SUCCESS)
    status = clGetMemObjectInfo(import->memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem),
                                &parent, NULL);
  if (status == CL_SUCCESS && parent)
    status = clGetMemObjectInfo(import->memory, CL_MEM_OFFSET, sizeof start, &start, NULL);
  if (status == CL_INVALID_MEM_OBJECT)
    lcl_invalid(L, "memory is not a cl_mem");
  if (status != CL_SUCCESS)
    return status;
  if (owner != context->handle)
    lcl_invalid(L, "memory belongs to another context; create it in lunacl_context's");
  if (bytes < layout->bytes)
    lcl_invalid(L, "memory has %zu bytes, but %s needs %zu", bytes, lcl_show_layout(layout).chars,
                layout->bytes);

  Block *block = lcl_block_wrap(import->memory, layout->bytes);
  status = block ? clRetainMemObject(import->memory) : CL_OUT_OF_HOST_MEMORY;
  if (status != CL_SUCCESS) {
    free(block);
    return status;
  }
  block->shared = true;
  block->whole = parent ? parent : import->memory;
  block->start = start;
  lcl_buffer_attach(import->buffer, block, &import->origin);
  return CL_SUCCESS;
}

void lunacl_push_buffer(lua_State *L, int index, cl_mem memory, const char *dtype, int rank,
                        const size_t *shape) {
  index = lua_absindex(L, index);
  Device *device = check_object(L, index, LCL_DEVICE);
  lua_pushstring(L, dtype);
  Layout layout = lcl_layout(lcl_check_dtype(L, -1));
  lua_pop(L, 1);
  if (rank < 1)
    lcl_invalid(L, "rank must be at least 1, got %d", rank);
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] == 0)
      lcl_invalid(L, "shape[%d] is 0; every dimension needs at least one element", axis);
    lcl_layout_extend(L, &layout, shape[axis]);
  }
  Import import = {.memory = memory, .origin = lcl_caller(L)};
  import.buffer = lcl_buffer_new(L, index, &layout);
  lcl_attempt(
      L, device,
      &(Request){.action = "import", .layout = &layout, .run = try_import, .data = &import});
}

typedef struct {
  const Buffer *buffer;
  cl_mem memory;
} Export;

static cl_int try_export(lua_State *L, Context *context, void *data) {
  (void)context;
  Export *export = data;
  Block *block = lcl_buffer_block(L, export->buffer);
  if (block->svm)
    lcl_invalid(L, "the buffer is in SVM, which has no cl_mem; make it with dev:buffer");
  if (export->buffer->offset != 0)
    lcl_invalid(L, "the buffer is a view that starts inside another; pass its copy()");
  block->shared = true;
  export->memory = block->memory;
  return clRetainMemObject(block->memory);
}

cl_mem lunacl_retain_memory(lua_State *L, int index, size_t *bytes) {
  Export export = {.buffer = check_object(L, index, LCL_BUFFER)};
  const Layout *layout = &export.buffer->layout;
  lcl_attempt(L, export.buffer->handle.device,
              &(Request){.action = "export", .layout = layout, .run = try_export, .data = &export});
  if (bytes)
    *bytes = layout->bytes;
  return export.memory;
}
