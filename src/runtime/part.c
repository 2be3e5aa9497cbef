#include "runtime/part.h"

bool lcl_can_bind(const Array *array) {
  const Device *device = lcl_array_device(array);
  if (!array->contiguous || array->offset % device->alignment != 0)
    return false;
  /* A finalizer may have freed it, which the launch will say. */
  if (array->offset == 0 || device->parts == PARTS_SUB_BUFFERS || lcl_array_absence(array))
    return true;
  const Block *block = array->storage->handle.target;
  return block->svm || (device->parts == PARTS_ALIASES && !block->unmappable);
}

cl_int lcl_part_open(Part *part, Queue *queue, const Array *array) {
  const Device *device = lcl_array_device(array);
  const Block *block = array->storage->handle.target;
  size_t bytes = array->layout.bytes;
  cl_int status = CL_SUCCESS;
  *part = (Part){0};
  if (device->parts == PARTS_SUB_BUFFERS) {
    cl_buffer_region region = {block->start + array->offset, bytes};
    part->memory =
        lcl_api.clCreateSubBuffer(block->whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    return status;
  }
  /* The mapping only tells the address. Those for reading may overlap, as queued launches do. */
  part->address = lcl_api.clEnqueueMapBuffer(queue->handle, block->memory, CL_FALSE, CL_MAP_READ,
                                             array->offset, bytes, 0, NULL, NULL, &status);
  if (status != CL_SUCCESS)
    return status;
  part->mapped = block->memory;
  part->memory = lcl_api.clCreateBuffer(device->context->handle, CL_MEM_USE_HOST_PTR, bytes,
                                        part->address, &status);
  if (status != CL_SUCCESS)
    lcl_queue_unmap(queue, part->mapped, part->address);
  return status;
}

/* Being queued, the unmapping also holds the mapped buffer until the alias has done its work. */
void lcl_part_close(const Part *part, Queue *queue) {
  lcl_api.clReleaseMemObject(part->memory);
  if (part->mapped)
    lcl_queue_unmap(queue, part->mapped, part->address);
}
