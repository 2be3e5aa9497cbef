#include "runtime/block.h"

#include "platform/host_memory.h"

/* Asking the system what is left takes as long as pinning this much. */
static const size_t least_checked = LCL_MIB;

/* A CPU's driver takes its memory from malloc, whose heap keeps as much again in holes between
 * large blocks. From this size on, pages of a block's own are as quick, being mostly large ones. */
static const size_t least_with_own_pages = 4 * LCL_MIB;

Block *lcl_block_wrap(cl_mem memory, size_t bytes) {
  Block *block = calloc(1, sizeof *block);
  if (!block)
    return NULL;
  lcl_list_init(&block->link);
  lcl_list_init(&block->bucket);
  block->memory = block->whole = memory;
  block->bytes = bytes;
  return block;
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const ImageForm *form,
                           cl_int *status) {
  cl_image_desc shape = {.image_type = form->type, .image_width = form->extents[0]};
  if (form->type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    shape.image_array_size = form->extents[1];
  else if (form->type != CL_MEM_OBJECT_IMAGE1D)
    shape.image_height = form->extents[1];
  if (form->type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
    shape.image_array_size = form->extents[2];
  else if (form->type == CL_MEM_OBJECT_IMAGE3D)
    shape.image_depth = form->extents[2];
  return lcl_api.clCreateImage(context, flags, &form->format, &shape, NULL, status);
}

/* A card's limit says nothing of the host's memory, and pinned pages cannot be swapped out. */
static cl_int pin(Pinner *pinner, const Device *device, Block *block) {
  if (!device->shares_host_memory && block->bytes >= least_checked &&
      block->bytes > lcl_host_memory_available("") / 4 * 3)
    return LCL_HOST_IS_FULL;
  return lcl_pin(pinner, block->bytes, &block->pinned);
}

typedef struct {
  void *start;
  size_t bytes;
} Pages;

/* The driver calls this, on any thread, once neither a command nor the host application has the
 * buffer. */
static void CL_CALLBACK free_pages(cl_mem memory, void *data) {
  (void)memory;
  Pages *pages = data;
  lcl_unmap(pages->start, pages->bytes);
  free(pages);
}

static cl_int create_over_pages(cl_context context, Block *block) {
  Pages *pages = malloc(sizeof *pages);
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  if (pages) {
    *pages = (Pages){block->pages, block->bytes};
    block->memory = block->whole = lcl_api.clCreateBuffer(
        context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, block->bytes, block->pages, &status);
  }
  if (status == CL_SUCCESS)
    status = lcl_api.clSetMemObjectDestructorCallback(block->memory, free_pages, pages);
  if (status == CL_SUCCESS)
    return status;
  if (block->memory)
    lcl_api.clReleaseMemObject(block->memory);
  lcl_unmap(block->pages, block->bytes);
  free(pages);
  return status;
}

static cl_int acquire(Pinner *pinner, const Device *device, Block *block) {
  /* PoCL allocates plain memory at first use, and aborts if it cannot. */
  cl_mem_flags flags =
      CL_MEM_READ_WRITE | (device->type & CL_DEVICE_TYPE_CPU ? CL_MEM_ALLOC_HOST_PTR : 0);
  cl_int status = CL_SUCCESS;
  switch (block->kind) {
  case BLOCK_SVM:
    block->svm = lcl_api.clSVMAlloc(pinner->context, CL_MEM_READ_WRITE, block->bytes, 0);
    return block->svm ? CL_SUCCESS : LCL_NO_SVM_LEFT;
  case BLOCK_PINNED:
    return pin(pinner, device, block);
  case BLOCK_IMAGE:
    block->memory = create_image(pinner->context, flags, &block->image, &status);
    return status;
  default:
    if (device->type & CL_DEVICE_TYPE_CPU && block->bytes >= least_with_own_pages)
      block->pages = lcl_map_outside_heap(block->bytes);
    if (block->pages)
      return create_over_pages(pinner->context, block);
    block->memory = block->whole =
        lcl_api.clCreateBuffer(pinner->context, flags, block->bytes, NULL, &status);
    return status;
  }
}

Block *lcl_block_create(Pinner *pinner, const Device *device, const Need *need, cl_int *status) {
  Block *block = lcl_block_wrap(NULL, need->bytes);
  if (!block) {
    *status = CL_OUT_OF_HOST_MEMORY;
    return NULL;
  }
  block->kind = need->kind;
  if (need->image)
    block->image = *need->image;
  if ((*status = acquire(pinner, device, block)) == CL_SUCCESS)
    return block;
  free(block);
  return NULL;
}

void lcl_block_destroy(Pinner *pinner, Block *block) {
  /* Nothing uses such a block any more, and PoCL 7 may take a while to say so. */
  if (block->pages && !block->shared && !block->scratch)
    lcl_discard(block->pages, block->bytes);
  if (block->svm)
    lcl_api.clSVMFree(pinner->context, block->svm);
  else if (block->pinned.memory)
    lcl_unpin(pinner, &block->pinned);
  else if (block->memory)
    lcl_api.clReleaseMemObject(block->memory);
  free(block);
}

bool lcl_block_serves(const Block *block, const Need *need) {
  const ImageForm *own = &block->image, *wanted = need->image;
  return block->bytes == need->bytes && block->kind == need->kind &&
         (!wanted || (own->type == wanted->type &&
                      memcmp(&own->format, &wanted->format, sizeof own->format) == 0 &&
                      memcmp(own->extents, wanted->extents, sizeof own->extents) == 0));
}
