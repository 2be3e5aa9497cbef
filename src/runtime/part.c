#include "runtime/part.h"

bool lcl_can_bind(const Array *array) {
  const Device *device = lcl_array_device(array);
  if (!array->contiguous || array->offset % device->alignment != 0)
    return false;
  /* A finalizer may have freed it, which the launch will say. */
  if (array->offset == 0 || device->has_sub_buffers || lcl_array_absence(array))
    return true;
  const Block *block = array->storage->handle.target;
  return block->svm;
}

cl_mem lcl_part_create(const Array *array, cl_int *status) {
  const Block *block = array->storage->handle.target;
  cl_buffer_region region = {block->start + array->offset, array->layout.bytes};
  return lcl_api.clCreateSubBuffer(block->whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, status);
}
