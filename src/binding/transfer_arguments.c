#include "binding/transfer_arguments.h"

#include "binding/arguments.h"
#include "binding/elements.h"
#include "binding/nested.h"
#include "binding/object.h"

static const char *noun(lua_State *L) {
  return luaL_testudata(L, 1, LCL_PINNED_ARRAY) ? "pinned array" : "buffer";
}

Range lcl_check_range(lua_State *L, const Array *array) {
  size_t total = array->layout.count;
  size_t first = lcl_push_option(L, 2, "first") ? lcl_check_positive(L, -1, "first") : 1;
  if (first > lcl_max(total, 1))
    lcl_invalid(L, "first is %zu, past the %s's %zu elements", first, noun(L), total);
  size_t rest = total - first + 1;
  size_t count = lcl_push_option(L, 2, "count") ? lcl_check_positive(L, -1, "count") : rest;
  if (count > rest)
    lcl_invalid(L, "count is %zu, but from first = %zu the %s has only %zu elements", count, first,
                noun(L), rest);
  lua_pop(L, 2);
  return (Range){first - 1, count};
}

double lcl_check_timeout(lua_State *L, const Array *array) {
  lcl_push_option(L, 2, "timeout");
  return lcl_check_seconds(L, -1, lcl_array_device(array)->timeout);
}

const Array *lcl_check_partner(lua_State *L, int index, const char *name, const Array *array) {
  if (!luaL_testudata(L, index, LCL_PINNED_ARRAY))
    lcl_invalid(L, "%s must be a pinned array from dev:host, got %s", name,
                lcl_show_value(L, index).chars);
  const Array *host = lcl_array_at(L, index);
  if (lcl_array_absence(host))
    lcl_invalid(L, "%s is a pinned array that %s", name, lcl_array_absence(host));
  if (lcl_array_device(host) != lcl_array_device(array))
    lcl_invalid(L,
                "%s is a pinned array of another device: it is pinned for %s (device %d), not for "
                "%s (device %d)",
                name, lcl_array_device(host)->name, lcl_array_device(host)->index,
                lcl_array_device(array)->name, lcl_array_device(array)->index);
  if (host->layout.dtype != array->layout.dtype)
    lcl_invalid(L, "%s is a pinned array of %s, but the buffer is of %s", name,
                host->layout.dtype->name, array->layout.dtype->name);
  return host;
}

/* A table is flat, or nested to the array's own shape. A part is nested in any way. */
static Layout check_table(lua_State *L, const Layout *target, bool whole) {
  Layout given = lcl_nested_layout(L, 2, target->dtype);
  bool matches = given.rank == 1 ? given.count == target->count
                                 : memcmp(given.shape, target->shape, sizeof given.shape) == 0;
  if (whole && !matches)
    lcl_invalid(L, "data has %zu elements as %s, but the %s has %zu as %s", given.count,
                lcl_show_layout(&given).chars, noun(L), target->count,
                lcl_show_layout(target).chars);
  return given;
}

Payload lcl_check_payload(lua_State *L, const Array *array, bool takes_host) {
  const Layout *layout = &array->layout;
  lcl_check_options(L, 3, (const char *const[]){"first", NULL});
  bool whole = !lcl_push_option(L, 3, "first"), is_table = lua_istable(L, 2);
  size_t skipped = whole ? 0 : lcl_check_positive(L, -1, "first") - 1;
  const Array *host = takes_host && luaL_testudata(L, 2, LCL_PINNED_ARRAY)
                          ? lcl_check_partner(L, 2, "data", array)
                          : NULL;
  if (!host && !is_table && lua_type(L, 2) != LUA_TSTRING)
    lcl_invalid(L, "data must be a binary string or a table%s, got %s",
                takes_host ? ", or a pinned array" : "", lcl_show_value(L, 2).chars);

  Layout given = host       ? host->layout
                 : is_table ? check_table(L, layout, whole)
                            : (Layout){.bytes = lua_rawlen(L, 2)};
  size_t bytes = given.bytes, size = layout->dtype->size;
  if (whole && bytes != layout->bytes)
    lcl_invalid(L, "data has %zu bytes, but %s holds %zu", bytes, lcl_show_layout(layout).chars,
                layout->bytes);
  if (bytes % size != 0)
    lcl_invalid(L, "data has %zu bytes, which is not a whole number of %s elements", bytes,
                layout->dtype->name);
  if (skipped > layout->count || bytes / size > layout->count - skipped)
    lcl_invalid(L, "data has %zu elements, which from first = %zu run past the %s's %zu",
                bytes / size, skipped + 1, noun(L), layout->count);
  if (lcl_array_repeats(array))
    lcl_invalid(L, "cannot write to this %s: it was expanded, so several of its elements are one",
                lcl_show_layout(layout).chars);
  return (Payload){
      {skipped, bytes / size}, host, is_table ? lcl_nested_pack(L, 2, &given) : lua_tostring(L, 2)};
}

void lcl_check_element(lua_State *L, int index, const Array *array, char element[DTYPE_MAX_SIZE]) {
  const Dtype *dtype = array->layout.dtype;
  if (!lcl_dtype_store(L, index, dtype, element))
    lcl_invalid(L, "value must be %s, got %s", lcl_dtype_domain(dtype).chars,
                lcl_show_value(L, index).chars);
}
