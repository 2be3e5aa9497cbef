/* Reading buffers. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/nested.h"
#include "binding/strided.h"
#include "platform/host_memory.h"
#include "runtime/download.h"

/* Of the elements of the buffer at index 1. */
typedef struct {
  size_t skipped, count;
} Range;

/* Pushes an event, and returns the download of part of a contiguous array that it is for. */
static Download push_download(lua_State *L, const Array *array, Range range) {
  size_t size = array->layout.dtype->size;
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  Handle *event = lcl_push_event(L, -1);
  lua_remove(L, -2);
  return (Download){array, event, range.skipped * size, (range.skipped + range.count) * size};
}

static void receive(lua_State *L, const Array *array, Range range, char *destination,
                    double seconds) {
  if (array->contiguous) {
    Download download = push_download(L, array, range);
    lua_toclose(L, -1);
    lcl_download(L, &download, destination, seconds);
    lcl_close_top(L);
    return;
  }
  for (size_t done = 0; done < range.count; lcl_close_top(L)) {
    const Array *piece = lcl_push_piece(L, 1, range.count - done);
    lcl_gather(L, 1, range.skipped + done, lua_gettop(L));
    receive(L, piece, (Range){0, piece->layout.count}, destination, seconds);
    destination += piece->layout.bytes;
    done += piece->layout.count;
  }
}

/* The elements that the options `first` and `count` name; all of them by default. */
static Range check_range(lua_State *L, const Array *array) {
  size_t total = array->layout.count;
  size_t first = lcl_push_option(L, 2, "first") ? lcl_check_positive(L, -1, "first") : 1;
  if (first > lcl_max(total, 1))
    lcl_invalid(L, "first is %zu, past the buffer's %zu elements", first, total);
  size_t rest = total - first + 1;
  size_t count = lcl_push_option(L, 2, "count") ? lcl_check_positive(L, -1, "count") : rest;
  if (count > rest)
    lcl_invalid(L, "count is %zu, but from first = %zu the buffer has only %zu elements", count,
                first, rest);
  lua_pop(L, 2);
  return (Range){first - 1, count};
}

static double check_timeout(lua_State *L, const Array *array) {
  lcl_push_option(L, 2, "timeout");
  return lcl_check_seconds(L, -1, lcl_array_device(array)->timeout);
}

static int buffer_read(lua_State *L) {
  const Array *array = lcl_check_array(L);
  lcl_check_arity(L, 2, "buffer:read(options)");
  lcl_check_options(L, 2, (const char *const[]){"first", "count", "timeout", NULL});
  Range range = check_range(L, array);
  double seconds = check_timeout(L, array);
  size_t bytes = range.count * array->layout.dtype->size;
  luaL_Buffer result;
  receive(L, array, range, lcl_with_large_pages(luaL_buffinitsize(L, &result, bytes), bytes),
          seconds);
  luaL_pushresultsize(&result, bytes);
  return 1;
}

static int buffer_totable(lua_State *L) {
  const Array *array = lcl_check_array(L);
  lcl_check_arity(L, 2, "buffer:totable(options)");
  lcl_check_options(L, 2, (const char *const[]){"timeout", NULL});
  double seconds = check_timeout(L, array);
  char *elements = lua_newuserdatauv(L, array->layout.bytes, 0);
  receive(L, array, (Range){0, array->layout.count}, elements, seconds);
  lcl_nested_push(L, &array->layout, elements);
  return 1;
}

static int buffer_start_read(lua_State *L) {
  const Array *array = lcl_check_array(L);
  lcl_check_arity(L, 2, "buffer:start_read(options)");
  lcl_check_options(L, 2, (const char *const[]){"first", "count", NULL});
  Range range = check_range(L, array);
  if (!array->contiguous) {
    Layout layout = lcl_layout(array->layout.dtype);
    lcl_layout_extend(L, &layout, range.count);
    array = &lcl_push_buffer_beside(L, 1, &layout)->array;
    lua_toclose(L, -1);
    lcl_gather(L, 1, range.skipped, lua_gettop(L));
    range.skipped = 0;
  }
  Download download = push_download(L, array, range);
  lcl_download_start(L, &download);
  return 1;
}

const luaL_Reg lcl_buffer_download_methods[] = {{"read", buffer_read},
                                                {"start_read", buffer_start_read},
                                                {"totable", buffer_totable},
                                                {NULL, NULL}};
