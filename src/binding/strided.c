#include "binding/strided.h"

#include "binding/pending.h"
#include "runtime/limit.h"
#include "runtime/upload.h"

static const char registry_key[] = "lunacl.movers";

void lcl_set_movers(lua_State *L, int index) {
  lua_pushvalue(L, index);
  lua_setfield(L, LUA_REGISTRYINDEX, registry_key);
}

/* Calls mover(view, VALUE ON TOP, other). */
static void move(lua_State *L, const char *name, int view, int other) {
  lcl_reserve_stack(L, 4);
  lua_getfield(L, LUA_REGISTRYINDEX, registry_key);
  lua_getfield(L, -1, name);
  lua_pushvalue(L, view);
  lua_pushvalue(L, -4);
  lua_pushvalue(L, other);
  lcl_call_paused(L, 3, 0);
  lua_pop(L, 2);
}

void lcl_gather(lua_State *L, int view, size_t skipped, int packed) {
  lua_pushinteger(L, (lua_Integer)skipped);
  move(L, "gather", view, packed);
}

void lcl_scatter(lua_State *L, int view, size_t skipped, int packed) {
  lua_pushinteger(L, (lua_Integer)skipped);
  move(L, "scatter", view, packed);
}

Buffer *lcl_push_copy(lua_State *L, int index) {
  const Array *source = lcl_array_at(L, index);
  Buffer *copy = lcl_push_buffer_beside(L, index, &source->layout);
  if (source->contiguous)
    lcl_copy(L, &copy->array, source);
  else
    lcl_gather(L, index, 0, lua_gettop(L));
  return copy;
}

const Array *lcl_push_piece(lua_State *L, int view, size_t count) {
  const Array *array = lcl_array_at(L, view);
  Device *device = lcl_array_device(array);
  size_t limit = lcl_limit(L, device), room = limit - lcl_min(limit, lcl_used(device));
  size_t bytes = lcl_min(4 * STAGING_CHUNK_BYTES, lcl_max(room, 4 * LCL_KIB));
  Layout layout = lcl_layout(array->layout.dtype);
  lcl_layout_extend(L, &layout, lcl_min(count, bytes / layout.dtype->size));
  const Buffer *piece = lcl_push_buffer_beside(L, view, &layout);
  lua_toclose(L, -1);
  return &piece->array;
}
