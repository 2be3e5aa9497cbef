/* ROCm, which ends the process when a kernel touches memory that is not its own. */
#include "faults.h"

#include <stdlib.h>

static cl_icd_dispatch below;

OWN_SETTING(aborting_launches)

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                     const size_t *items, const size_t *group, WAITS) {
  if (aborting_launches)
    abort();
  return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, PASS_WAITS);
}

OWN_CALLS(layer) {
  layer->clEnqueueNDRangeKernel = launch;
}
