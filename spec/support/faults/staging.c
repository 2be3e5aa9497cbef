/* Tells where in the host's memory the last transfers were, so that a spec can look there. */
#include "faults.h"

#include <stdint.h>

static cl_icd_dispatch below;

OWN_COUNT(written_from)
OWN_COUNT(read_to)

static cl_int write_buffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                           size_t bytes, const void *host, cl_uint waits, const cl_event *list,
                           cl_event *event) {
  written_from = (long)(intptr_t)host;
  return below.clEnqueueWriteBuffer(queue, memory, blocks, offset, bytes, host, waits, list, event);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                          size_t bytes, void *host, cl_uint waits, const cl_event *list,
                          cl_event *event) {
  read_to = (long)(intptr_t)host;
  return below.clEnqueueReadBuffer(queue, memory, blocks, offset, bytes, host, waits, list, event);
}

OWN_CALLS(layer) {
  layer->clEnqueueWriteBuffer = write_buffer;
  layer->clEnqueueReadBuffer = read_buffer;
}
