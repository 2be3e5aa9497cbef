#include "runtime/mapped.h"

#include "platform/threads.h"
#include "runtime/reclaim.h"
#include "runtime/wait.h"

/* Below this the second copy of a staged transfer, within the caches, costs less than a mapping. */
static const size_t least_in_place = 256 * LCL_KIB;

/* An idle queue gives a mapping well within this. A host application's commands may not. */
static const double patience_seconds = 5e-3;

typedef struct {
  const Array *array;
  size_t offset, bytes;
  const char *source; /* or else: */
  char *destination;
  bool is_done;
} Mapping;

/* Nothing may raise while the memory is mapped, so this is no lcl_wait. */
static bool ends_soon(Queue *queue, Ticket ticket) {
  lcl_queue_submit(queue, ticket);
  for (double deadline = lcl_now() + patience_seconds; !lcl_queue_poll(queue, ticket); lcl_nap(0))
    if (lcl_queue_failed(queue) || lcl_now() > deadline)
      return false;
  return true;
}

static cl_int try_in_place(lua_State *L, Context *context, void *data) {
  Mapping *mapping = data;
  Queue *queue = &context->queue;
  Block *block = lcl_array_block(L, mapping->array);
  cl_int status = CL_SUCCESS;
  char *address = lcl_api.clEnqueueMapBuffer(
      queue->handle, block->memory, CL_FALSE, mapping->source ? CL_MAP_WRITE : CL_MAP_READ,
      mapping->array->offset + mapping->offset, mapping->bytes, 0, NULL,
      lcl_queue_next_event(queue, true), &status);
  if (status != CL_SUCCESS)
    return status == CL_MAP_FAILURE ? CL_SUCCESS : status;
  lcl_block_touch(queue, block, lcl_queue_record(queue, "map", false, 0));
  if ((mapping->is_done = ends_soon(queue, block->last_use)))
    lcl_copy_bytes(&context->staging.copier, mapping->source ? address : mapping->destination,
                   mapping->source ? mapping->source : address, mapping->bytes);
  lcl_queue_unmap(queue, block->memory, address);
  return CL_SUCCESS;
}

static bool can_map(lua_State *L, const Array *array, size_t bytes) {
  const Device *device = lcl_array_device(array);
  if (bytes < least_in_place || !(device->type & CL_DEVICE_TYPE_CPU))
    return false;
  const Block *block = lcl_array_block(L, array);
  return !block->svm && !block->shared && !device->context->queue.profile;
}

static bool transfer(lua_State *L, const char *action, Mapping *mapping) {
  Device *device = lcl_array_device(mapping->array);
  lcl_attempt(L, device,
              &(Request){.action = action,
                         .layout = &mapping->array->layout,
                         .run = try_in_place,
                         .data = mapping});
  lcl_context_check(L, device->context);
  return mapping->is_done;
}

bool lcl_upload_in_place(lua_State *L, const Array *array, size_t offset, const char *source,
                         size_t bytes) {
  if (!can_map(L, array, bytes))
    return false;
  Device *device = lcl_array_device(array);
  Queue *queue = &device->context->queue;
  if (bytes > STAGING_BYTES_IN_FLIGHT) /* then a staged one would wait too */
    lcl_wait(L, device, queue->issued, device->timeout);
  else if (!lcl_queue_poll(queue, queue->last_kernel))
    return false;
  return transfer(L, "write to", &(Mapping){array, offset, bytes, .source = source});
}

bool lcl_download_in_place(lua_State *L, const Array *array, size_t offset, char *destination,
                           size_t bytes, double seconds) {
  if (!can_map(L, array, bytes))
    return false;
  Device *device = lcl_array_device(array);
  lcl_wait(L, device, device->context->queue.issued, seconds);
  return transfer(L, "read", &(Mapping){array, offset, bytes, .destination = destination});
}
