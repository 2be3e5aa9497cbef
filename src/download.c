#include "download.h"

#include "arguments.h"
#include "class.h"
#include "command.h"
#include "error.h"
#include "event.h"
#include "limit.h"
#include "nested.h"
#include "reclaim.h"

#include <sys/mman.h>

/* The device fills these many chunks while the host empties the one before them. */
enum { CHUNKS_AHEAD = 2 };

/* Beside its result, a started read holds its records here and an event in the driver. A few reads
 * hold too little of that to count. */
enum { READ_RECORD_BYTES = 1024, FEW_READS = 64 };

typedef struct {
  Buffer *buffer;
  Handle *event;
  size_t next, end; /* the bytes that are yet to be enqueued */
} Download;

static cl_int try_download(lua_State *L, Context *context, void *data) {
  Download *download = data;
  Block *block = lcl_buffer_block(L, download->buffer);
  Event *event = lcl_event_open(download->event);
  if (!event)
    return CL_OUT_OF_HOST_MEMORY;
  cl_int status = CL_SUCCESS;
  size_t length = lcl_min(download->end - download->next, STAGING_CHUNK_BYTES);
  Chunk *chunk = event->result_bytes ? lcl_staging_lend(context, length, &status)
                                     : lcl_staging_take(context, length, &status);
  if (!chunk)
    return status;
  status = lcl_enqueue_download(context, block, download->buffer->offset + download->next, chunk);
  if (status != CL_SUCCESS) {
    lcl_staging_give(context, chunk);
    return status;
  }
  lcl_list_append(&event->chunks, &chunk->link);
  download->next += chunk->length;
  return CL_SUCCESS;
}

static void enqueue_chunk(lua_State *L, Download *download) {
  lcl_attempt(L, download->buffer->handle.device,
              &(Request){.action = "read",
                         .layout = &download->buffer->layout,
                         .run = try_download,
                         .data = download});
}

/* Pushes an event to hold the chunks, so that an error cannot leak them. */
static void push_event(lua_State *L, Download *download) {
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  download->event = lcl_event_new(L, -1);
  lua_remove(L, -2);
}

static void receive(lua_State *L, Download *download, char *destination, double seconds) {
  push_event(L, download);
  lua_toclose(L, -1);
  for (size_t received = download->next; received < download->end;) {
    while (download->next < download->end &&
           download->next - received <= CHUNKS_AHEAD * STAGING_CHUNK_BYTES)
      enqueue_chunk(L, download);
    size_t length = lcl_event_take_chunk(L, download->event, destination, seconds);
    destination += length;
    received += length;
  }
  lua_pop(L, 1);
}

/* The elements that the options `first` and `count` name; all of them by default. */
static Download check_range(lua_State *L, Buffer *buffer) {
  size_t total = buffer->layout.count, size = buffer->layout.dtype->size;
  size_t first = lcl_push_option(L, 2, "first") ? lcl_check_positive(L, -1, "first") : 1;
  if (first > total)
    lcl_invalid(L, "first is %zu, past the buffer's %zu elements", first, total);
  size_t rest = total - first + 1;
  size_t count = lcl_push_option(L, 2, "count") ? lcl_check_positive(L, -1, "count") : rest;
  if (count > rest)
    lcl_invalid(L, "count is %zu, but from first = %zu the buffer has only %zu elements", count,
                first, rest);
  lua_pop(L, 2);
  return (Download){
      .buffer = buffer, .next = (first - 1) * size, .end = (first - 1 + count) * size};
}

static double check_timeout(lua_State *L, const Buffer *buffer) {
  lcl_push_option(L, 2, "timeout");
  return lcl_check_seconds(L, -1, buffer->handle.device->timeout);
}

/* Much of a large read's time goes to the page faults of the fresh memory that it lands in. */
static char *with_large_pages(char *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t page = 2 * LCL_MIB, lead = -(uintptr_t)memory % page;
  if (bytes >= lead + page)
    madvise(memory + lead, (bytes - lead) / page * page, MADV_HUGEPAGE);
#endif
  return memory;
}

static int buffer_read(lua_State *L) {
  Buffer *buffer = lcl_check_buffer(L);
  lcl_check_arity(L, 2, "buffer:read(options)");
  lcl_check_options(L, 2, (const char *const[]){"first", "count", "timeout", NULL});
  Download download = check_range(L, buffer);
  double seconds = check_timeout(L, buffer);
  size_t bytes = download.end - download.next;
  luaL_Buffer result;
  receive(L, &download, with_large_pages(luaL_buffinitsize(L, &result, bytes), bytes), seconds);
  luaL_pushresultsize(&result, bytes);
  return 1;
}

static int buffer_totable(lua_State *L) {
  Buffer *buffer = lcl_check_buffer(L);
  lcl_check_arity(L, 2, "buffer:totable(options)");
  lcl_check_options(L, 2, (const char *const[]){"timeout", NULL});
  double seconds = check_timeout(L, buffer);
  char *elements = lua_newuserdatauv(L, buffer->layout.bytes, 0);
  receive(L, &(Download){.buffer = buffer, .end = buffer->layout.bytes}, elements, seconds);
  lcl_nested_push(L, &buffer->layout, elements);
  return 1;
}

/* Unclaimed results count as used, or a script could hold any amount of them. */
static cl_int try_reserve(lua_State *L, Context *context, void *data) {
  const Download *download = data;
  size_t bytes = download->end - download->next;
  size_t charge = bytes + (context->pool.started_reads < FEW_READS ? 0 : READ_RECORD_BYTES);
  cl_int status = lcl_pool_make_room(context, charge, lcl_limit(L, context->device));
  if (status != CL_SUCCESS)
    return status;
  Event *event = lcl_event_open(download->event);
  if (!event)
    return CL_OUT_OF_HOST_MEMORY;
  lcl_pool_charge(context, charge);
  context->pool.started_reads++;
  event->result_bytes = bytes;
  event->charge = charge;
  return CL_SUCCESS;
}

static int buffer_start_read(lua_State *L) {
  Buffer *buffer = lcl_check_buffer(L);
  lcl_check_arity(L, 2, "buffer:start_read(options)");
  lcl_check_options(L, 2, (const char *const[]){"first", "count", NULL});
  Download download = check_range(L, buffer);
  push_event(L, &download);
  lcl_attempt(L, buffer->handle.device,
              &(Request){.action = "hold the result of reading",
                         .layout = &buffer->layout,
                         .bytes = download.end - download.next,
                         .run = try_reserve,
                         .data = &download});
  while (download.next < download.end) {
    enqueue_chunk(L, &download);
    lcl_event_include_last(L, download.event);
  }
  return 1;
}

void lcl_open_download(lua_State *L) {
  static const luaL_Reg methods[] = {{"read", buffer_read},
                                     {"start_read", buffer_start_read},
                                     {"totable", buffer_totable},
                                     {NULL, NULL}};
  lcl_extend_class(L, LCL_BUFFER, methods);
}
