/* Intel's GPU runtime, which notices a hang only in a blocking wait. */
#include "faults.h"

static cl_icd_dispatch below;

/* With `lost`, a failed command is said to be submitted until a wait for it has blocked. */
OWN_SETTING(quiet_hangs)

OWN_COUNT(blocking_waits) /* for commands that had not ended */
OWN_COUNT(waiters)        /* threads that are in such a wait now */

static _Atomic(cl_event) noticed;

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
  cl_int progress = CL_COMPLETE;
  driver.clGetEventInfo(events[0], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress,
                        NULL);
  long blocks = progress > CL_COMPLETE;
  __atomic_add_fetch(&blocking_waits, blocks, __ATOMIC_RELAXED);
  __atomic_add_fetch(&waiters, blocks, __ATOMIC_RELAXED);
  cl_int status = below.clWaitForEvents(count, events);
  __atomic_sub_fetch(&waiters, blocks, __ATOMIC_RELAXED);
  noticed = status == CL_SUCCESS ? NULL : events[0];
  return status;
}

static cl_int get_event_info(cl_event event, cl_event_info name, size_t size, void *value,
                             size_t *needed) {
  cl_int status = below.clGetEventInfo(event, name, size, value, needed);
  if (quiet_hangs && name == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int *)value < 0 &&
      event != noticed)
    *(cl_int *)value = CL_SUBMITTED;
  return status;
}

static cl_int release_event(cl_event event) {
  if (event == noticed)
    noticed = NULL;
  return below.clReleaseEvent(event);
}

OWN_CALLS(layer) {
  layer->clWaitForEvents = wait_for_events;
  layer->clGetEventInfo = get_event_info;
  layer->clReleaseEvent = release_event;
}
