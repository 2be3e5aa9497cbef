#include "allocate.h"

#include "arguments.h"
#include "class.h"
#include "command.h"
#include "error.h"
#include "limit.h"
#include "nested.h"
#include "reclaim.h"
#include "upload.h"

typedef struct {
  Buffer *buffer;
  bool svm, scratch;
  Phrase origin;
  size_t zeroed; /* bytes at the start that the commit cleared */
} Allocation;

/* Drivers allocate at a buffer's first use, so a new block is used at once: by a fill of its
 * first bytes, which is all that a small one needs. */
static cl_int commit(Context *context, Block *block, Allocation *allocation) {
  size_t bytes = lcl_min(block->bytes, 4 * LCL_KIB);
  cl_int status = lcl_enqueue_fill(context, block, 0, bytes, &(char){0}, 1);
  if (status == CL_SUCCESS)
    allocation->zeroed = bytes;
  else
    lcl_block_destroy(context, block);
  return status;
}

static cl_int try_allocate(lua_State *L, Context *context, void *data) {
  Allocation *allocation = data;
  Device *device = context->device;
  size_t bytes = allocation->buffer->layout.bytes, limit = lcl_limit(L, device);
  bool counted = !allocation->scratch;
  if (counted && !lcl_pool_fits(&context->pool, bytes, limit))
    return LCL_OVER_LIMIT;
  if (bytes > device->max_allocation)
    return LCL_TOO_LARGE;

  Block *block = counted ? lcl_pool_find(&context->pool, bytes, allocation->svm) : NULL;
  if (!block) {
    cl_int status = counted ? lcl_pool_make_room(context, bytes, limit) : CL_SUCCESS;
    if (status == CL_SUCCESS)
      block = lcl_block_create(context, bytes, allocation->svm, &status);
    if (block) {
      block->scratch = allocation->scratch;
      status = commit(context, block, allocation);
    }
    if (status != CL_SUCCESS)
      return status;
  }
  lcl_buffer_attach(allocation->buffer, block, &allocation->origin);
  return CL_SUCCESS;
}

Buffer *lcl_allocate(lua_State *L, int device_index, const Layout *layout, AllocationKind kind) {
  Device *device = lua_touserdata(L, device_index);
  Allocation allocation = {
      .svm = kind == ALLOCATE_SVM, .scratch = kind == ALLOCATE_SCRATCH, .origin = lcl_caller(L)};
  if (!lcl_pool_find(&lcl_context(L, device)->pool, layout->bytes, allocation.svm))
    lcl_collect_early(L, device);
  allocation.buffer = lcl_buffer_new(L, device_index, layout);
  lcl_attempt(L, device,
              &(Request){.action = allocation.svm ? "allocate SVM for" : "allocate",
                         .layout = layout,
                         .bytes = layout->bytes,
                         .run = try_allocate,
                         .data = &allocation});
  if (kind != ALLOCATE_UNSET)
    lcl_clear(L, allocation.buffer, allocation.zeroed);
  return allocation.buffer;
}

static int allocate_from_arguments(lua_State *L, AllocationKind kind, const char *usage) {
  const Device *device = lcl_check_device(L);
  lcl_check_arity(L, 3, usage);
  Layout layout = lcl_check_layout(L, 3, lcl_check_dtype(L, 2));
  if (kind == ALLOCATE_SVM && !device->has_svm)
    lcl_invalid(L, "%s has no shared virtual memory (SVM); use dev:buffer", device->name);
  lcl_allocate(L, 1, &layout, kind);
  return 1;
}

static int device_buffer(lua_State *L) {
  return allocate_from_arguments(L, ALLOCATE_ZEROED, "dev:buffer(dtype, shape)");
}

static int device_empty(lua_State *L) {
  return allocate_from_arguments(L, ALLOCATE_UNSET, "dev:empty(dtype, shape)");
}

static int device_svm(lua_State *L) {
  return allocate_from_arguments(L, ALLOCATE_SVM, "dev:svm(dtype, shape)");
}

/* core.scratch(device, dtype, shape) makes zeroes for a known-answer test. Like the staging memory
 * they are outside the limit, so that a job which fits in it can always be tested first. */
static int core_scratch(lua_State *L) {
  return allocate_from_arguments(L, ALLOCATE_SCRATCH, "core.scratch(device, dtype, shape)");
}

/* The arguments are a buffer and a table of its layout. */
static int write_table(lua_State *L) {
  Buffer *buffer = lua_touserdata(L, 1);
  lcl_upload(L, buffer, 0, lcl_nested_pack(L, 2, &buffer->layout), buffer->layout.bytes);
  return 0;
}

static int device_array(lua_State *L) {
  lcl_check_device(L);
  lcl_check_arity(L, 3, "dev:array(data, dtype)");
  if (lua_isnil(L, 3)) {
    lua_pushliteral(L, "float32");
    lua_replace(L, 3);
  }
  Layout layout = lcl_nested_layout(L, 2, lcl_check_dtype(L, 3));
  /* The buffer comes first: a small table of shared rows can stand for any amount of data. */
  Buffer *buffer = lcl_allocate(L, 1, &layout, ALLOCATE_UNSET);
  lua_pushcfunction(L, write_table);
  lua_pushvalue(L, -2);
  lua_pushvalue(L, 2);
  if (lua_pcall(L, 2, 0, 0) == LUA_OK)
    return 1;
  lcl_buffer_free(buffer);
  return lua_error(L);
}

void lcl_open_allocate(lua_State *L) {
  static const luaL_Reg methods[] = {{"buffer", device_buffer},
                                     {"empty", device_empty},
                                     {"svm", device_svm},
                                     {"array", device_array},
                                     {NULL, NULL}};
  lcl_extend_class(L, LCL_DEVICE, methods);
  lua_pushcfunction(L, core_scratch);
  lua_setfield(L, -2, "scratch");
}
