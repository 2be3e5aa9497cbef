#include "event.h"

#include "arguments.h"
#include "class.h"
#include "error.h"
#include "profile.h"
#include "reclaim.h"
#include "wait.h"

static void drop_result(Context *context, Event *event) {
  LCL_EACH(link, &event->chunks) {
    lcl_staging_give(context, LCL_OWNER(link, Chunk, link));
  }
  lcl_pool_refund(context, event->charge);
  context->pool.started_reads -= event->result_bytes > 0;
  event->result_bytes = event->charge = 0;
}

static void release(Context *context, Resource *resource) {
  Event *event = (Event *)resource;
  drop_result(context, event);
  if (event->first)
    clReleaseEvent(event->first);
  if (event->last)
    clReleaseEvent(event->last);
}

Handle *lcl_event_new(lua_State *L, int device_index) {
  return lcl_handle_new(L, device_index, LCL_EVENT, sizeof(Handle));
}

Event *lcl_event_open(Handle *handle) {
  if (!lcl_handle_absence(handle))
    return handle->target;
  Event *event = lcl_resource_new(handle, sizeof *event, release);
  if (event)
    lcl_list_init(&event->chunks);
  return event;
}

static Event *check_event(lua_State *L, const Handle *handle) {
  return lcl_handle_check(L, handle, "event");
}

static void hold(Queue *queue, cl_event *place) {
  const Command *last = &queue->commands[queue->issued % QUEUE_DEPTH];
  cl_event command = last->beside ? last->beside : last->event;
  if (!lcl_queue_check(queue, "clRetainEvent", clRetainEvent(command)))
    return;
  if (*place)
    clReleaseEvent(*place);
  *place = command;
}

void lcl_event_include_last(lua_State *L, Handle *handle) {
  Event *event = check_event(L, handle);
  Context *context = handle->device->context;
  if (!event->first)
    hold(&context->queue, &event->first);
  hold(&context->queue, &event->last);
  event->ticket = context->queue.issued;
  lcl_queue_submit(&context->queue, event->ticket);
  lcl_context_check(L, context);
}

static Chunk *first_chunk(lua_State *L, const Handle *handle) {
  return LCL_OWNER(check_event(L, handle)->chunks.next, Chunk, link);
}

size_t lcl_event_take_chunk(lua_State *L, Handle *handle, char *destination, double seconds) {
  lcl_wait(L, handle->device, first_chunk(L, handle)->last_use, seconds);
  Chunk *chunk = first_chunk(L, handle);
  size_t length = chunk->length;
  lcl_copy_bytes(&handle->device->context->staging.copier, destination, chunk->bytes, length);
  lcl_staging_give(handle->device->context, chunk);
  return length;
}

static Handle *check_self(lua_State *L) {
  return lcl_check_self(L, LCL_EVENT);
}

static bool is_done(lua_State *L, const Handle *handle) {
  Ticket ticket = check_event(L, handle)->ticket;
  Context *context = handle->device->context;
  bool done = lcl_queue_poll(&context->queue, ticket);
  lcl_context_check(L, context);
  return done;
}

static int event_done(lua_State *L) {
  const Handle *handle = check_self(L);
  lcl_check_arity(L, 1, "event:done()");
  lua_pushboolean(L, is_done(L, handle));
  return 1;
}

/* Leaves the event alone on the stack. */
static Handle *wait_for(lua_State *L, const char *usage) {
  Handle *handle = check_self(L);
  lcl_check_arity(L, 2, usage);
  double seconds = lcl_check_seconds(L, 2, handle->device->timeout);
  lcl_wait(L, handle->device, check_event(L, handle)->ticket, seconds);
  lua_settop(L, 1);
  return handle;
}

static int event_wait(lua_State *L) {
  wait_for(L, "event:wait(timeout)");
  return 1;
}

/* The stack holds the event, the time-out and when the wait began. */
static int await_more(lua_State *L, int status, lua_KContext unused) {
  (void)status, (void)unused;
  lua_settop(L, 3);
  Handle *handle = check_self(L);
  if (is_done(L, handle)) {
    lua_settop(L, 1);
    return 1;
  }
  if (lcl_now() - lua_tonumber(L, 3) >= lua_tonumber(L, 2))
    lcl_raise_timeout(L, handle->device->context, lua_tonumber(L, 2));
  lua_pushvalue(L, 1);
  return lua_yieldk(L, 1, 0, await_more);
}

static int event_await(lua_State *L) {
  lcl_check_arity(L, 2, "event:await(timeout)");
  if (!lua_isyieldable(L))
    return event_wait(L);
  double seconds = lcl_check_seconds(L, 2, check_self(L)->device->timeout);
  lua_settop(L, 1);
  lua_pushnumber(L, seconds);
  lua_pushnumber(L, lcl_now());
  return await_more(L, LUA_OK, 0);
}

static int event_result(lua_State *L) {
  Handle *handle = wait_for(L, "event:result(timeout)");
  if (lua_getiuservalue(L, 1, USER_VALUE_OWN) == LUA_TSTRING)
    return 1;
  size_t bytes = check_event(L, handle)->result_bytes;
  if (bytes == 0)
    lcl_invalid(L, "the event has no result; only those from buffer:start_read do");

  /* The chunks stay until the string exists, so that Lua running out of memory loses nothing. */
  luaL_Buffer result;
  char *next = luaL_buffinitsize(L, &result, bytes);
  Event *event = check_event(L, handle);
  LCL_EACH(link, &event->chunks) {
    const Chunk *chunk = LCL_OWNER(link, Chunk, link);
    lcl_copy_bytes(&handle->device->context->staging.copier, next, chunk->bytes, chunk->length);
    next += chunk->length;
  }
  luaL_pushresultsize(&result, bytes);
  event = check_event(L, handle);
  if (event->result_bytes > 0) { /* unless a finalizer has claimed it meanwhile */
    lua_setiuservalue(L, 1, USER_VALUE_OWN);
    drop_result(handle->device->context, event);
  }
  lua_getiuservalue(L, 1, USER_VALUE_OWN);
  return 1;
}

typedef struct {
  Handle *handle;
  double seconds;
} Timing;

static cl_int try_time(lua_State *L, Context *context, void *data) {
  (void)context;
  Timing *timing = data;
  const Event *event = check_event(L, timing->handle);
  return lcl_device_seconds(event->first, event->last, &timing->seconds);
}

static int event_time(lua_State *L) {
  Timing timing = {.handle = wait_for(L, "event:time(timeout)")};
  lcl_attempt(L, timing.handle->device,
              &(Request){.action = "time an event", .run = try_time, .data = &timing});
  lua_pushnumber(L, timing.seconds);
  return 1;
}

static int event_close(lua_State *L) {
  lcl_resource_free(check_self(L));
  return 0;
}

static int event_free(lua_State *L) {
  lcl_check_arity(L, 1, "event:free()");
  return event_close(L);
}

static int event_tostring(lua_State *L) {
  const Handle *handle = check_self(L);
  const Event *event = lcl_handle_absence(handle) ? NULL : handle->target;
  bool pending = event && event->ticket > handle->device->context->queue.retired;
  lcl_handle_push_description(L, handle, pending ? "pending event" : "event");
  return 1;
}

static cl_int try_mark(lua_State *L, Context *context, void *data) {
  (void)L;
  if (!lcl_event_open(data))
    return CL_OUT_OF_HOST_MEMORY;
  Queue *queue = &context->queue;
  cl_int status =
      clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, lcl_queue_next_event(queue, true));
  if (status == CL_SUCCESS)
    lcl_queue_record(queue, "marker", false, 0);
  return status;
}

static int device_event(lua_State *L) {
  Device *device = lcl_check_device(L);
  lcl_check_arity(L, 1, "dev:event()");
  Handle *handle = lcl_event_new(L, 1);
  lcl_attempt(L, device, &(Request){.action = "make an event", .run = try_mark, .data = handle});
  lcl_event_include_last(L, handle);
  return 1;
}

void lcl_open_event(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__gc", event_close},
                                         {"__close", event_close},
                                         {"__tostring", event_tostring},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {{"done", event_done},
                                     {"wait", event_wait},
                                     {"await", event_await},
                                     {"result", event_result},
                                     {"time", event_time},
                                     {"free", event_free},
                                     {NULL, NULL}};
  static const Class definition = {LCL_EVENT, metamethods, methods, NULL};
  static const luaL_Reg device_methods[] = {{"event", device_event}, {NULL, NULL}};
  lcl_define_class(L, &definition);
  lcl_extend_class(L, LCL_DEVICE, device_methods);
}
