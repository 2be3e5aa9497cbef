#include "runtime/svm_margin.h"

size_t lcl_svm_margin(const Device *device) {
  return device->is_nvidia ? lcl_min(device->total / 16, LCL_GIB) : 0;
}

/* OpenCL does not tell what is free, but a plain buffer that does not fit fails cleanly at its
 * first use. This holds `count` of them at once, and lets them go. */
static cl_int try_to_hold(Pinner *pinner, const size_t *sizes, size_t count) {
  if (count == 0)
    return lcl_api.clFinish(pinner->queue);
  cl_int status = CL_SUCCESS;
  cl_mem memory = lcl_api.clCreateBuffer(pinner->context, CL_MEM_READ_WRITE, *sizes, NULL, &status);
  if (status != CL_SUCCESS)
    return status;
  status = lcl_api.clEnqueueFillBuffer(pinner->queue, memory, &(char){0}, 1, 0, 1, 0, NULL, NULL);
  if (status == CL_SUCCESS)
    status = try_to_hold(pinner, sizes + 1, count - 1);
  lcl_api.clReleaseMemObject(memory);
  return status;
}

cl_int lcl_check_svm_margin(Pool *pool, size_t bytes) {
  const size_t sizes[] = {bytes, lcl_svm_margin(pool->device)};
  if (sizes[1] == 0)
    return CL_SUCCESS;
  cl_int status = lcl_pool_make_room(pool, bytes, pool->device->total - sizes[1]);
  if (status == CL_SUCCESS)
    status = lcl_pinner_open(pool->pinner);
  if (status == CL_SUCCESS)
    status = try_to_hold(pool->pinner, sizes, LCL_COUNT(sizes));
  return lcl_is_shortage(status) ? LCL_NO_SVM_LEFT : status;
}
