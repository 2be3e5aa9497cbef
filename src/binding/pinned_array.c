/* The class of arrays in pinned host memory. They are always contiguous. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/array_fields.h"
#include "binding/elements.h"
#include "binding/nested.h"
#include "binding/object.h"
#include "binding/transfer_arguments.h"
#include "runtime/pinned_array.h"

static const Array *check_self(lua_State *L) {
  return &((const Buffer *)lcl_check_self(L, LCL_PINNED_ARRAY))->array;
}

static const Array *check_call(lua_State *L, int most, const char *usage) {
  const Array *host = check_self(L);
  lcl_check_arity(L, most, usage);
  lcl_host_block(L, host);
  return host;
}

static char *bytes_of(lua_State *L, const Array *host) {
  return lcl_host_bytes(L, host, lcl_array_device(host)->timeout);
}

static void copy(const Array *host, char *to, const char *from, size_t bytes) {
  lcl_copy_bytes(&lcl_array_device(host)->context->staging.copier, to, from, bytes);
}

static int device_host(lua_State *L) {
  lcl_check_device(L);
  lcl_check_arity(L, 3, "dev:host(dtype, shape)");
  Layout layout = lcl_check_layout(L, 3, lcl_check_dtype(L, 2));
  Buffer *host = lcl_push_bare(L, 1, LCL_PINNED_ARRAY, &layout);
  lcl_storage_allocate(L, &host->own, &layout, STORAGE_PINNED);
  memset(bytes_of(L, &host->array), 0, layout.bytes);
  return 1;
}

static int host_read(lua_State *L) {
  const Array *host = check_call(L, 2, "host:read(options)");
  lcl_check_options(L, 2, (const char *const[]){"first", "count", "timeout", NULL});
  Range range = lcl_check_range(L, host);
  double seconds = lcl_check_timeout(L, host);
  size_t size = host->layout.dtype->size;
  lua_pushlstring(L, lcl_host_bytes(L, host, seconds) + range.skipped * size, range.count * size);
  return 1;
}

/* From a copy, since a finalizer may free the array while the tables are made. */
static int host_totable(lua_State *L) {
  const Array *host = check_call(L, 2, "host:totable(options)");
  lcl_check_options(L, 2, (const char *const[]){"timeout", NULL});
  double seconds = lcl_check_timeout(L, host);
  char *elements = lua_newuserdatauv(L, host->layout.bytes, 0);
  memcpy(elements, lcl_host_bytes(L, host, seconds), host->layout.bytes);
  lcl_nested_push(L, &host->layout, elements);
  return 1;
}

static int host_write(lua_State *L) {
  const Array *host = check_call(L, 3, "host:write(data, options)");
  Payload payload = lcl_check_payload(L, host, false);
  size_t size = host->layout.dtype->size;
  copy(host, bytes_of(L, host) + payload.range.skipped * size, payload.bytes,
       payload.range.count * size);
  lua_settop(L, 1);
  return 1;
}

static void fill(char *bytes, const Layout *layout, const char *element) {
  size_t done = lcl_min(layout->dtype->size, layout->bytes);
  memcpy(bytes, element, done);
  for (size_t more = 0; done < layout->bytes; done += more) {
    more = lcl_min(lcl_min(done, 64 * LCL_KIB), layout->bytes - done);
    memcpy(bytes + done, bytes, more);
  }
}

static int host_fill(lua_State *L) {
  const Array *host = check_call(L, 2, "host:fill(value)");
  char element[DTYPE_MAX_SIZE];
  lcl_check_element(L, 2, host, element);
  fill(bytes_of(L, host), &host->layout, element);
  lua_settop(L, 1);
  return 1;
}

/* What the index at 2 picks: its bytes from the array's start, and the axes that are left. */
static size_t check_index(lua_State *L, const Array *host, Layout *rest) {
  const Layout *layout = &host->layout;
  bool is_list = lua_istable(L, 2);
  size_t count = is_list ? lua_rawlen(L, 2) : 1, place = 0;
  if (count < 1 || count > (size_t)layout->rank)
    lcl_invalid(L, "index has %zu numbers, but %s takes 1 to %d", count,
                lcl_show_layout(layout).chars, layout->rank);
  for (lua_pushnil(L); is_list && lua_next(L, 2); lua_pop(L, 1))
    if (lcl_list_place(L, count) < 0)
      lcl_invalid(L, "index must be a list, but has the key %s", lcl_show_value(L, -2).chars);
  for (size_t axis = 0; axis < count; axis++, lua_pop(L, 1)) {
    lua_Integer index = 0, extent = (lua_Integer)layout->shape[axis];
    if (is_list)
      lua_rawgeti(L, 2, (lua_Integer)axis + 1);
    else
      lua_pushvalue(L, 2);
    if (!lcl_to_integer(L, -1, &index) || index == 0 || index > extent || index < -extent)
      lcl_invalid(L, "index must be an integer from 1 to %lld on axis %zu of %s, got %s",
                  (long long)extent, axis + 1, lcl_show_layout(layout).chars,
                  lcl_show_value(L, -1).chars);
    place += (size_t)((index > 0 ? index - 1 : extent + index) * host->strides[axis]);
  }
  *rest = lcl_layout(layout->dtype);
  for (int axis = (int)count; axis < layout->rank; axis++)
    lcl_layout_extend(L, rest, layout->shape[axis]);
  return place * layout->dtype->size;
}

static int host_get(lua_State *L) {
  const Array *host = check_call(L, 2, "host:get(index)");
  Layout rest;
  size_t place = check_index(L, host, &rest);
  if (rest.rank == 0) {
    lcl_dtype_push(L, rest.dtype, bytes_of(L, host) + place);
    return 1;
  }
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  Array *view = &lcl_push_bare(L, -1, LCL_PINNED_ARRAY, &rest)->array;
  lcl_host_block(L, host);
  view->offset = host->offset + place;
  lcl_share_storage(L, view, host);
  return 1;
}

static int host_set(lua_State *L) {
  const Array *host = check_call(L, 3, "host:set(index, value)");
  Layout rest;
  size_t place = check_index(L, host, &rest);
  char element[DTYPE_MAX_SIZE];
  lcl_check_element(L, 3, host, element);
  fill(bytes_of(L, host) + place, &rest, element);
  return 0;
}

static int host_close(lua_State *L) {
  lcl_buffer_free(lcl_check_self(L, LCL_PINNED_ARRAY));
  return 0;
}

static int host_free(lua_State *L) {
  lcl_check_arity(L, 1, "host:free()");
  return host_close(L);
}

static int host_len(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_self(L)->layout.count);
  return 1;
}

static int host_tostring(lua_State *L) {
  const Array *host = check_self(L);
  lua_pushfstring(L, "pinned array %s for %s%s", lcl_show_layout(&host->layout).chars,
                  lcl_array_device(host)->name, lcl_array_absence(host) ? " (freed)" : "");
  return 1;
}

bool lcl_pinned_array_field(lua_State *L, const char *name) {
  return lcl_array_field(L, check_self(L), name);
}

const luaL_Reg lcl_pinned_array_metamethods[] = {{"__gc", host_close},
                                                 {"__close", host_close},
                                                 {"__len", host_len},
                                                 {"__tostring", host_tostring},
                                                 {NULL, NULL}};

const luaL_Reg lcl_pinned_array_methods[] = {
    {"read", host_read}, {"totable", host_totable}, {"write", host_write}, {"fill", host_fill},
    {"get", host_get},   {"set", host_set},         {"free", host_free},   {NULL, NULL}};

const luaL_Reg lcl_device_host_methods[] = {{"host", device_host}, {NULL, NULL}};
