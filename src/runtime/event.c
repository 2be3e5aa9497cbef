#include "runtime/event.h"

#include "runtime/reclaim.h"
#include "runtime/wait.h"

void lcl_event_drop_result(Context *context, Event *event) {
  LCL_EACH(link, &event->chunks) {
    lcl_staging_give(&context->staging, LCL_OWNER(link, Chunk, link));
  }
  lcl_pool_refund(&context->pool, event->charge);
  context->pool.started_reads -= event->has_result;
  event->has_result = false;
  event->result_bytes = event->charge = 0;
}

static void release(Context *context, Resource *resource) {
  Event *event = (Event *)resource;
  lcl_event_drop_result(context, event);
  if (event->first)
    lcl_api.clReleaseEvent(event->first);
  if (event->last)
    lcl_api.clReleaseEvent(event->last);
}

Event *lcl_event_open(Handle *handle) {
  if (!lcl_handle_absence(handle))
    return handle->target;
  Event *event = lcl_resource_new(handle, sizeof *event, release);
  if (event)
    lcl_list_init(&event->chunks);
  return event;
}

Event *lcl_event_check(lua_State *L, const Handle *handle) {
  return lcl_handle_check(L, handle, "event");
}

static void hold(Queue *queue, cl_event *place) {
  const Command *last = &queue->commands[queue->issued % QUEUE_DEPTH];
  cl_event command = last->beside ? last->beside : last->event;
  if (!lcl_queue_check(queue, "clRetainEvent", lcl_api.clRetainEvent(command)))
    return;
  if (*place)
    lcl_api.clReleaseEvent(*place);
  *place = command;
}

void lcl_event_include_last(lua_State *L, Handle *handle) {
  Event *event = lcl_event_check(L, handle);
  Context *context = handle->device->context;
  if (!event->first)
    hold(&context->queue, &event->first);
  hold(&context->queue, &event->last);
  event->ticket = context->queue.issued;
  lcl_queue_submit(&context->queue, event->ticket);
  lcl_context_check(L, context);
}

static Chunk *first_chunk(lua_State *L, const Handle *handle) {
  return LCL_OWNER(lcl_event_check(L, handle)->chunks.next, Chunk, link);
}

size_t lcl_event_take_chunk(lua_State *L, Handle *handle, char *destination, double seconds) {
  lcl_wait(L, handle->device, first_chunk(L, handle)->last_use, seconds);
  Chunk *chunk = first_chunk(L, handle);
  size_t length = chunk->length;
  lcl_copy_bytes(&handle->device->context->staging.copier, destination, chunk->host.bytes, length);
  lcl_staging_give(&handle->device->context->staging, chunk);
  return length;
}

bool lcl_event_is_done(lua_State *L, const Handle *handle) {
  Ticket ticket = lcl_event_check(L, handle)->ticket;
  Context *context = handle->device->context;
  bool done = lcl_queue_poll(&context->queue, ticket);
  lcl_context_check(L, context);
  return done;
}

void lcl_event_copy_result(lua_State *L, const Handle *handle, char *destination) {
  LCL_EACH(link, &lcl_event_check(L, handle)->chunks) {
    const Chunk *chunk = LCL_OWNER(link, Chunk, link);
    lcl_copy_bytes(&handle->device->context->staging.copier, destination, chunk->host.bytes,
                   chunk->length);
    destination += chunk->length;
  }
}

typedef struct {
  const Handle *handle;
  double seconds;
} Timing;

static cl_int try_time(lua_State *L, Context *context, void *data) {
  Timing *timing = data;
  const Event *event = lcl_event_check(L, timing->handle);
  return lcl_device_seconds(event->first, event->last, context->device->tick, &timing->seconds);
}

double lcl_event_seconds(lua_State *L, const Handle *handle) {
  Timing timing = {.handle = handle};
  lcl_attempt(L, handle->device,
              &(Request){.action = "time an event", .run = try_time, .data = &timing});
  return timing.seconds;
}

static cl_int try_mark(lua_State *L, Context *context, void *data) {
  (void)L;
  if (!lcl_event_open(data))
    return CL_OUT_OF_HOST_MEMORY;
  Queue *queue = &context->queue;
  cl_int status = lcl_api.clEnqueueMarkerWithWaitList(queue->handle, 0, NULL,
                                                      lcl_queue_next_event(queue, true));
  if (status == CL_SUCCESS)
    lcl_queue_record(queue, "marker", false, 0);
  return status;
}

void lcl_event_mark(lua_State *L, Handle *handle) {
  lcl_attempt(L, handle->device,
              &(Request){.action = "make an event", .run = try_mark, .data = handle});
  lcl_event_include_last(L, handle);
}
