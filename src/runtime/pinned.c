#include "runtime/pinned.h"

#include "platform/opencl.h"

cl_int lcl_pinner_open(Pinner *pinner) {
  cl_int status = CL_SUCCESS;
  if (!pinner->queue)
    pinner->queue = lcl_api.clCreateCommandQueue(pinner->context, pinner->device, 0, &status);
  return status;
}

cl_int lcl_pin(Pinner *pinner, size_t bytes, Pinned *pinned) {
  cl_int status = lcl_pinner_open(pinner);
  if (status != CL_SUCCESS)
    return status;
  cl_mem memory = lcl_api.clCreateBuffer(pinner->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                         bytes, NULL, &status);
  if (status != CL_SUCCESS)
    return status;
  char *address = lcl_api.clEnqueueMapBuffer(
      pinner->queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &status);
  if (status == CL_SUCCESS)
    *pinned = (Pinned){memory, address};
  else
    lcl_api.clReleaseMemObject(memory);
  return status == CL_MAP_FAILURE ? CL_OUT_OF_HOST_MEMORY : status;
}

void lcl_unpin(Pinner *pinner, const Pinned *pinned) {
  lcl_api.clEnqueueUnmapMemObject(pinner->queue, pinned->memory, pinned->bytes, 0, NULL, NULL);
  lcl_api.clFinish(pinner->queue);
  lcl_api.clReleaseMemObject(pinned->memory);
}

void lcl_pinner_destroy(Pinner *pinner) {
  if (pinner->queue)
    lcl_api.clReleaseCommandQueue(pinner->queue);
}
