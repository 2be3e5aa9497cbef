/* Reading buffers. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/nested.h"
#include "binding/pending.h"
#include "binding/strided.h"
#include "binding/transfer_arguments.h"
#include "platform/host_memory.h"
#include "runtime/download.h"
#include "runtime/event.h"
#include "runtime/pinned_array.h"

static Handle *push_event(lua_State *L) {
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  Handle *event = lcl_push_event(L, -1);
  lua_remove(L, -2);
  return event;
}

/* Pushes an event, and returns the download of part of a contiguous array that it is for. */
static Download push_download(lua_State *L, const Array *array, Range range) {
  size_t size = array->layout.dtype->size;
  return (Download){array, push_event(L), range.skipped * size,
                    (range.skipped + range.count) * size};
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

/* Pushes the option `into`. Returns its array, or NULL if it was not given. */
static const Array *push_target(lua_State *L, const Array *array, Range range) {
  if (!lcl_push_option(L, 2, "into"))
    return NULL;
  const Array *host = lcl_check_partner(L, -1, "into", array);
  if (host->layout.count != range.count)
    lcl_invalid(L, "into has %zu elements as %s, but the read is of %zu", host->layout.count,
                lcl_show_layout(&host->layout).chars, range.count);
  return host;
}

/* Queues a read of the buffer at index 1. `event` may be NULL. */
static void read_into(lua_State *L, const Array *array, Range range, const Array *host,
                      Handle *event) {
  size_t size = array->layout.dtype->size;
  if (array->contiguous)
    lcl_host_transfer(L, &(HostTransfer){array, host, range.skipped * size, 0, range.count * size,
                                         .event = event});
  for (size_t done = 0; !array->contiguous && done < range.count; lcl_close_top(L)) {
    const Array *piece = lcl_push_piece(L, 1, range.count - done);
    lcl_gather(L, 1, range.skipped + done, lua_gettop(L));
    lcl_host_transfer(
        L, &(HostTransfer){piece, host, 0, done * size, piece->layout.bytes, .event = event});
    done += piece->layout.count;
  }
}

static int buffer_read(lua_State *L) {
  const Array *array = lcl_check_contents(L, false);
  lcl_check_arity(L, 2, "buffer:read(options)");
  lcl_check_options(L, 2, (const char *const[]){"first", "count", "into", "timeout", NULL});
  Range range = lcl_check_range(L, array);
  double seconds = lcl_check_timeout(L, array);
  const Array *host = push_target(L, array, range);
  if (host) {
    read_into(L, array, range, host, NULL);
    lcl_host_bytes(L, host, seconds);
    return 1;
  }
  size_t bytes = range.count * array->layout.dtype->size;
  /* This spares Lua 5.4 a copy. 5.5 makes none, and collects a luaL_Buffer's strings sooner. */
  if (LUA_VERSION_NUM < 505 && array->contiguous && bytes > 0 && bytes <= STAGING_CHUNK_BYTES) {
    Download download = push_download(L, array, range);
    lua_toclose(L, -1);
    lua_pushlstring(L, lcl_download_chunk(L, &download, seconds), bytes);
    return 1;
  }
  luaL_Buffer result;
  receive(L, array, range, lcl_with_large_pages(luaL_buffinitsize(L, &result, bytes), bytes),
          seconds);
  luaL_pushresultsize(&result, bytes);
  return 1;
}

static int buffer_totable(lua_State *L) {
  const Array *array = lcl_check_contents(L, false);
  lcl_check_arity(L, 2, "buffer:totable(options)");
  lcl_check_options(L, 2, (const char *const[]){"timeout", NULL});
  double seconds = lcl_check_timeout(L, array);
  char *elements = lua_newuserdatauv(L, array->layout.bytes, 0);
  receive(L, array, (Range){0, array->layout.count}, elements, seconds);
  lcl_nested_push(L, &array->layout, elements);
  return 1;
}

static int buffer_start_read(lua_State *L) {
  const Array *array = lcl_check_contents(L, false);
  lcl_check_arity(L, 2, "buffer:start_read(options)");
  lcl_check_options(L, 2, (const char *const[]){"first", "count", "into", NULL});
  Range range = lcl_check_range(L, array);
  const Array *host = push_target(L, array, range);
  if (host) {
    Handle *event = push_event(L);
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, USER_VALUE_OWN);
    if (range.count == 0)
      lcl_event_mark(L, event);
    read_into(L, array, range, host, event);
    return 1;
  }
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
