#include "context.h"

#include "error.h"
#include "handle.h"
#include "process.h"
#include "reclaim.h"

#include <pthread.h>

/* How long a close waits for work that has failed, or outlasted a wait already. */
static const double stuck_seconds = 1;

static void *destroy(void *data) {
  Context *context = data;
  lcl_queue_abandon(&context->queue);
  LCL_EACH(link, &context->resources) {
    lcl_resource_destroy(context, LCL_OWNER(link, Resource, link));
  }
  if (context->far_fill)
    clReleaseKernel(context->far_fill);
  lcl_pool_destroy(context);
  lcl_staging_destroy(&context->staging);
  if (context->queue.side)
    clReleaseCommandQueue(context->queue.side);
  if (context->queue.handle)
    clReleaseCommandQueue(context->queue.handle);
  if (context->handle)
    clReleaseContext(context->handle);
  free(context);
  return NULL;
}

typedef struct {
  Context *context;
  cl_int status;
} Opening;

static void open_queues(void *data) {
  Opening *opening = data;
  Context *context = opening->context;
  const Device *device = context->device;
  cl_int status = CL_SUCCESS;
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                        (cl_context_properties)device->platform_id, 0};
  context->handle = clCreateContext(properties, 1, &device->id, NULL, NULL, &status);
  if (status == CL_SUCCESS)
    context->queue.handle =
        clCreateCommandQueue(context->handle, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
  if (status == CL_SUCCESS && !device->shares_host_memory)
    context->queue.side =
        clCreateCommandQueue(context->handle, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
  opening->status = status;
}

static cl_int try_open(lua_State *L, Context *unused, void *data) {
  (void)L, (void)unused;
  Device *device = data;
  if (device->context) /* opened by a finalizer since the last try */
    return CL_SUCCESS;
  Context *context = calloc(1, sizeof *context);
  if (!context)
    return CL_OUT_OF_HOST_MEMORY;
  context->device = device;
  context->queue.sticky_faults = device->is_nvidia;
  lcl_list_init(&context->resources);
  lcl_pool_init(&context->pool);
  lcl_staging_init(&context->staging);

  /* Intel's runtime starts its compiler, and takes the signal handlers, only with a context. */
  Opening opening = {.context = context};
  lcl_process_load_drivers(open_queues, &opening);
  cl_int status = opening.status;
  if (status == CL_SUCCESS)
    device->context = context;
  else
    destroy(context);
  return status;
}

static void check_process(lua_State *L) {
  if (lcl_process_forked())
    lcl_raise(L, "device_lost", LCL_FORK_MESSAGE);
}

void lcl_context_check(lua_State *L, const Context *context) {
  check_process(L);
  if (lcl_queue_failed(&context->queue))
    lcl_raise(L, "device_lost",
              "%s is lost: %s. dev:reset() starts afresh; `lunacl doctor` tells whether the driver "
              "is at fault",
              context->device->name, context->queue.failure.chars);
}

Context *lcl_context(lua_State *L, Device *device) {
  if (!device->context) {
    check_process(L);
    if (device->finalized || device->state->closing)
      lcl_invalid(L, "%s is closed, because its Lua state is closing", device->name);
    lcl_attempt(
        L, device,
        &(Request){.action = "create a context", .opens = true, .run = try_open, .data = device});
  }
  lcl_context_check(L, device->context);
  return device->context;
}

/* A hung kernel must not hang the host too, and its memory must outlive it. */
static void destroy_when_idle(Context *context, double seconds) {
  pthread_t thread;
  if (!lcl_start_thread(&thread, destroy, context)) {
    destroy(context);
    return;
  }
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  long long nanoseconds = deadline.tv_nsec + (long long)(seconds * 1e9);
  deadline.tv_sec += (time_t)(nanoseconds / 1000000000);
  deadline.tv_nsec = (long)(nanoseconds % 1000000000);
  if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
    pthread_detach(thread);
}

void lcl_context_close(Device *device, double seconds) {
  Context *context = device->context;
  device->context = NULL;
  device->generation++;
  if (!context || lcl_process_forked())
    return;
  context->device = NULL;
  Queue *queue = &context->queue;
  if (lcl_queue_poll(queue, queue->issued) && !lcl_queue_failed(queue)) {
    destroy(context);
    return;
  }
  bool stuck = lcl_queue_failed(queue) || context->overdue > queue->retired;
  destroy_when_idle(context, stuck && stuck_seconds < seconds ? stuck_seconds : seconds);
}
