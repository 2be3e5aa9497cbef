/* Limits that a driver does not tell, and that show only once a program is built. */
#include "faults.h"

static cl_icd_dispatch below;

/* As on Apple's, a kernel that declares this many bytes of local memory cannot be created. */
OWN_SETTING(uncreatable_local_memory)

/* As on Mali, a launch with a larger group than this is out of resources. */
OWN_SETTING(runnable_group)

OWN_COUNT(hidden_limits_met)

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
  cl_kernel kernel = below.clCreateKernel(program, name, status);
  cl_ulong bytes = 0;
  if (!kernel || !uncreatable_local_memory)
    return kernel;
  driver.clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes,
                                  NULL);
  if (bytes < (cl_ulong)uncreatable_local_memory)
    return kernel;
  hidden_limits_met++;
  below.clReleaseKernel(kernel);
  *status = CL_INVALID_KERNEL;
  return NULL;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                     const size_t *items, const size_t *group, WAITS) {
  size_t group_items = 1;
  for (cl_uint axis = 0; group && axis < rank; axis++)
    group_items *= group[axis];
  if (!runnable_group || group_items <= (size_t)runnable_group)
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, PASS_WAITS);
  hidden_limits_met++;
  return CL_OUT_OF_RESOURCES;
}

OWN_CALLS(layer) {
  layer->clCreateKernel = create_kernel;
  layer->clEnqueueNDRangeKernel = launch;
}
