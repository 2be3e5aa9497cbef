/* buffer:write, and buffer:fill for a contiguous buffer. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/elements.h"
#include "binding/nested.h"
#include "binding/strided.h"
#include "runtime/upload.h"

/* Into the buffer at index 1. */
static void write_elements(lua_State *L, const Array *array, size_t skipped, const char *source,
                           size_t count) {
  size_t size = array->layout.dtype->size;
  if (array->contiguous) {
    lcl_upload(L, array, skipped * size, source, count * size);
    return;
  }
  for (size_t done = 0; done < count; lcl_close_top(L)) {
    const Array *piece = lcl_push_piece(L, 1, count - done);
    lcl_upload(L, piece, 0, source + done * size, piece->layout.bytes);
    lcl_scatter(L, 1, skipped + done, lua_gettop(L));
    done += piece->layout.count;
  }
}

static int buffer_fill(lua_State *L) {
  const Array *array = lcl_check_array(L);
  lcl_check_arity(L, 2, "buffer:fill(value)");
  const Dtype *dtype = array->layout.dtype;
  char pattern[DTYPE_MAX_SIZE];
  if (!lcl_dtype_store(L, 2, dtype, pattern))
    lcl_invalid(L, "value must be %s, got %s", lcl_dtype_domain(dtype).chars,
                lcl_show_value(L, 2).chars);
  luaL_argcheck(L, array->contiguous, 1, "not contiguous");
  lcl_fill(L, array, 0, pattern, dtype->size);
  lua_settop(L, 1);
  return 1;
}

/* A table is flat, or nested to the buffer's own shape. A part is nested in any way. */
static Layout check_table(lua_State *L, const Layout *target, bool whole) {
  Layout given = lcl_nested_layout(L, 2, target->dtype);
  bool matches = given.rank == 1 ? given.count == target->count
                                 : memcmp(given.shape, target->shape, sizeof given.shape) == 0;
  if (whole && !matches)
    lcl_invalid(L, "data has %zu elements as %s, but the buffer has %zu as %s", given.count,
                lcl_show_layout(&given).chars, target->count, lcl_show_layout(target).chars);
  return given;
}

static int buffer_write(lua_State *L) {
  const Array *array = lcl_check_array(L);
  const Layout *layout = &array->layout;
  lcl_check_arity(L, 3, "buffer:write(data, options)");
  lcl_check_options(L, 3, (const char *const[]){"first", NULL});
  bool whole = !lcl_push_option(L, 3, "first"), is_table = lua_istable(L, 2);
  size_t skipped = whole ? 0 : lcl_check_positive(L, -1, "first") - 1;
  if (!is_table && lua_type(L, 2) != LUA_TSTRING)
    lcl_invalid(L, "data must be a binary string or a table, got %s", lcl_show_value(L, 2).chars);

  Layout given = is_table ? check_table(L, layout, whole) : (Layout){.bytes = lua_rawlen(L, 2)};
  size_t bytes = given.bytes, size = layout->dtype->size;
  if (whole && bytes != layout->bytes)
    lcl_invalid(L, "data has %zu bytes, but %s holds %zu", bytes, lcl_show_layout(layout).chars,
                layout->bytes);
  if (bytes % size != 0)
    lcl_invalid(L, "data has %zu bytes, which is not a whole number of %s elements", bytes,
                layout->dtype->name);
  if (skipped > layout->count || bytes / size > layout->count - skipped)
    lcl_invalid(L, "data has %zu elements, which from first = %zu run past the buffer's %zu",
                bytes / size, skipped + 1, layout->count);
  if (lcl_array_repeats(array))
    lcl_invalid(L, "cannot write to this %s: it was expanded, so several of its elements are one",
                lcl_show_layout(layout).chars);
  const char *source = is_table ? lcl_nested_pack(L, 2, &given) : lua_tostring(L, 2);
  write_elements(L, array, skipped, source, bytes / size);
  lua_settop(L, 1);
  return 1;
}

const luaL_Reg lcl_buffer_upload_methods[] = {
    {"write", buffer_write}, {"fill", buffer_fill}, {NULL, NULL}};
