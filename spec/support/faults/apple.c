/* Apple's driver for its own GPUs: its fills, and its clock. */
#include "faults.h"

#include <stdio.h>
#include <string.h>

static cl_icd_dispatch below;

/* Whatever the pattern, fills write the low byte of this. So 256 gives zeroes. */
OWN_SETTING(bad_fills)

/* The platform and the vendor are "Apple", and profiling times are ticks of 125/3 ns. */
OWN_SETTING(apple_clock)

OWN_COUNT(timed_nanoseconds) /* the truth, from the last start that was asked for to the last end */

static const void *spoilt(const void *pattern) {
  static cl_ulong16 garbage;
  return bad_fills ? memset(&garbage, (int)bad_fills, sizeof garbage) : pattern;
}

static cl_int fill(cl_command_queue queue, cl_mem memory, const void *pattern, size_t size,
                   size_t offset, size_t bytes, WAITS) {
  return below.clEnqueueFillBuffer(queue, memory, spoilt(pattern), size, offset, bytes, PASS_WAITS);
}

static cl_int fill_svm(cl_command_queue queue, void *pointer, const void *pattern, size_t size,
                       size_t bytes, WAITS) {
  return below.clEnqueueSVMMemFill(queue, pointer, spoilt(pattern), size, bytes, PASS_WAITS);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t *origin, const size_t *region, WAITS) {
  return below.clEnqueueFillImage(queue, image, spoilt(colour), origin, region, PASS_WAITS);
}

static cl_int answer_apple(size_t size, void *value, size_t *needed) {
  if (value)
    snprintf(value, size, "Apple");
  if (needed)
    *needed = sizeof "Apple";
  return CL_SUCCESS;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size,
                                void *value, size_t *needed) {
  return apple_clock && name == CL_PLATFORM_NAME
             ? answer_apple(size, value, needed)
             : below.clGetPlatformInfo(platform, name, size, value, needed);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *needed) {
  return apple_clock && name == CL_DEVICE_VENDOR
             ? answer_apple(size, value, needed)
             : below.clGetDeviceInfo(device, name, size, value, needed);
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                 size_t *needed) {
  static cl_ulong start;
  cl_int status = below.clGetEventProfilingInfo(event, name, size, value, needed);
  if (status != CL_SUCCESS || !apple_clock)
    return status;
  cl_ulong *time = value;
  if (name == CL_PROFILING_COMMAND_START)
    start = *time;
  else
    timed_nanoseconds = (long)(*time - start);
  *time = *time / 125 * 3 + *time % 125 * 3 / 125;
  return status;
}

OWN_CALLS(layer) {
  layer->clEnqueueFillBuffer = fill;
  layer->clEnqueueSVMMemFill = fill_svm;
  layer->clEnqueueFillImage = fill_image;
  layer->clGetPlatformInfo = get_platform_info;
  layer->clGetDeviceInfo = get_device_info;
  layer->clGetEventProfilingInfo = get_profiling_info;
}
