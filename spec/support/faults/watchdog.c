/* A display's watchdog, on a clock of its own, so that a spec is quick and the same in every run.
 *
 * A launch takes `step_nanoseconds` for each step of each work-group, and its event says so. One of
 * more than two seconds loses the device. */
#include "faults.h"

#include <string.h>

enum { MOST_KERNELS = 64, MOST_ARGUMENTS = 16, MOST_EVENTS = 4096, PATIENCE_MILLISECONDS = 2000 };

static cl_icd_dispatch below;

OWN_SETTING(watchdog) /* must be set before a kernel's first launch */
OWN_SETTING(step_nanoseconds)
OWN_COUNT(longest_milliseconds)

/* These kernels take a range of steps, from this argument on. The others take one step. */
static const struct {
  const char *name;
  cl_uint argument;
} ranges[] = {{"romix_", 8}, {"_plain", 7}, {"scrypt_prepare", 5}, {"scrypt_absorb", 6}};

typedef struct {
  cl_kernel kernel;
  cl_ulong values[MOST_ARGUMENTS];
} Arguments;

typedef struct {
  cl_event event;
  cl_ulong nanoseconds;
} Timing;

static Arguments known[MOST_KERNELS];
static Timing timings[MOST_EVENTS];

static Arguments *arguments_of(cl_kernel kernel) {
  static size_t next;
  for (size_t i = 0; i < MOST_KERNELS; i++)
    if (known[i].kernel == kernel)
      return &known[i];
  Arguments *arguments = &known[next++ % MOST_KERNELS];
  *arguments = (Arguments){.kernel = kernel};
  return arguments;
}

/* The place of an event's timing, or of a free place for NULL. */
static Timing *timing_of(cl_event event) {
  for (size_t i = 0; watchdog && i < MOST_EVENTS; i++)
    if (timings[i].event == event)
      return &timings[i];
  return NULL;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  if (watchdog && value && size == sizeof(cl_ulong) && index < MOST_ARGUMENTS)
    memcpy(&arguments_of(kernel)->values[index], value, size);
  return below.clSetKernelArg(kernel, index, size, value);
}

static cl_ulong steps_of(cl_kernel kernel) {
  char name[256] = "";
  driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
    const cl_ulong *range = arguments_of(kernel)->values + ranges[i].argument;
    if (strstr(name, ranges[i].name))
      return range[1] - range[0];
  }
  return 1;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                     const size_t *items, const size_t *group, cl_uint waits, const cl_event *list,
                     cl_event *event) {
  cl_ulong nanoseconds = watchdog ? steps_of(kernel) * (cl_ulong)step_nanoseconds : 0;
  for (cl_uint axis = 0; axis < rank; axis++)
    nanoseconds *= items[axis] / (group ? group[axis] : 1);
  long milliseconds = (long)(nanoseconds / 1000000);
  if (milliseconds > longest_milliseconds)
    longest_milliseconds = milliseconds;
  if (milliseconds > PATIENCE_MILLISECONDS)
    settings.lost = CL_OUT_OF_RESOURCES;

  cl_int status =
      below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, waits, list, event);
  Timing *timing = status == CL_SUCCESS && event ? timing_of(NULL) : NULL;
  if (timing) {
    /* Whether a time can be read yet must not depend on the real device's speed. */
    driver.clWaitForEvents(1, event);
    driver.clRetainEvent(*event); /* so that no later event has its address */
    *timing = (Timing){*event, nanoseconds};
  }
  return status;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                 size_t *needed) {
  const Timing *timing = name == CL_PROFILING_COMMAND_END && value ? timing_of(event) : NULL;
  cl_int status = below.clGetEventProfilingInfo(event, timing ? CL_PROFILING_COMMAND_START : name,
                                                size, value, needed);
  if (timing && status == CL_SUCCESS)
    *(cl_ulong *)value += timing->nanoseconds;
  return status;
}

OWN_CALLS(layer) {
  layer->clSetKernelArg = set_argument;
  layer->clEnqueueNDRangeKernel = launch;
  layer->clGetEventProfilingInfo = get_profiling_info;
}
