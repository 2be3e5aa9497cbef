#include "runtime/download.h"

#include "runtime/command.h"
#include "runtime/direct.h"
#include "runtime/event.h"
#include "runtime/limit.h"
#include "runtime/reclaim.h"
#include "runtime/wait.h"

/* The device fills these many chunks while the host empties the one before them. */
enum { CHUNKS_AHEAD = 2 };

/* Beside its result, a started read holds its records here and an event in the driver. A few reads
 * hold too little of that to count. */
enum { READ_RECORD_BYTES = 1024, FEW_READS = 64 };

static cl_int try_download(lua_State *L, Context *context, void *data) {
  Download *download = data;
  Block *block = lcl_array_block(L, download->array);
  Event *event = lcl_event_open(download->event);
  if (!event)
    return CL_OUT_OF_HOST_MEMORY;
  cl_int status = CL_SUCCESS;
  size_t length = lcl_min(download->end - download->next, STAGING_CHUNK_BYTES);
  Chunk *chunk = event->has_result ? lcl_staging_lend(&context->staging, length, &status)
                                   : lcl_staging_take(&context->staging, length, &status);
  if (!chunk)
    return status;
  chunk->secret = block->secret;
  status = lcl_enqueue_download(context, block, download->array->offset + download->next, chunk);
  if (status != CL_SUCCESS) {
    lcl_staging_give(&context->staging, chunk);
    return status;
  }
  lcl_list_append(&event->chunks, &chunk->link);
  download->next += chunk->length;
  return CL_SUCCESS;
}

static void enqueue_chunk(lua_State *L, Download *download) {
  lcl_attempt(L, lcl_array_device(download->array),
              &(Request){.action = "read",
                         .layout = &download->array->layout,
                         .run = try_download,
                         .data = download});
}

void lcl_download(lua_State *L, Download *download, char *destination, double seconds) {
  if (lcl_download_directly(L, download->array, download->next, destination,
                            download->end - download->next, seconds))
    return;
  for (size_t received = download->next; received < download->end;) {
    while (download->next < download->end &&
           download->next - received <= CHUNKS_AHEAD * STAGING_CHUNK_BYTES)
      enqueue_chunk(L, download);
    size_t length = lcl_event_take_chunk(L, download->event, destination, seconds);
    destination += length;
    received += length;
  }
}

static const Chunk *only_chunk(lua_State *L, const Download *download) {
  return LCL_OWNER(lcl_event_check(L, download->event)->chunks.next, Chunk, link);
}

const char *lcl_download_chunk(lua_State *L, Download *download, double seconds) {
  enqueue_chunk(L, download);
  lcl_wait(L, download->event->device, only_chunk(L, download)->last_use, seconds);
  return only_chunk(L, download)->host.bytes;
}

/* Unclaimed results count as used, or a script could hold any amount of them. */
static cl_int try_reserve(lua_State *L, Context *context, void *data) {
  const Download *download = data;
  size_t bytes = download->end - download->next;
  size_t charge = bytes + (context->pool.started_reads < FEW_READS ? 0 : READ_RECORD_BYTES);
  cl_int status = lcl_pool_make_room(&context->pool, charge, lcl_limit(L, context->device));
  if (status != CL_SUCCESS)
    return status;
  Event *event = lcl_event_open(download->event);
  if (!event)
    return CL_OUT_OF_HOST_MEMORY;
  lcl_pool_charge(&context->pool, charge);
  context->pool.started_reads++;
  event->has_result = true;
  event->result_bytes = bytes;
  event->charge = charge;
  return CL_SUCCESS;
}

void lcl_download_start(lua_State *L, Download *download) {
  lcl_attempt(L, lcl_array_device(download->array),
              &(Request){.action = "hold the result of reading",
                         .layout = &download->array->layout,
                         .bytes = download->end - download->next,
                         .run = try_reserve,
                         .data = download});
  if (download->next == download->end)
    lcl_event_mark(L, download->event);
  while (download->next < download->end) {
    enqueue_chunk(L, download);
    lcl_event_include_last(L, download->event);
  }
}
