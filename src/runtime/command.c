#include "runtime/command.h"

#include "runtime/fill_kernel.h"

/* NVIDIA's own fill faults the card if it reaches this far into a buffer. */
static const size_t too_far_to_fill = 2 * LCL_GIB;

/* Below this a transfer is over before a second queue would have paid for itself. */
static const size_t least_beside = 512 * LCL_KIB;

static cl_int record(Context *context, cl_int status, const char *name, size_t bytes,
                     Block *block) {
  if (status == CL_SUCCESS)
    lcl_block_touch(&context->queue, block, lcl_queue_record(&context->queue, name, false, bytes));
  return status;
}

cl_int lcl_enqueue_fill(Context *context, Block *block, size_t offset, size_t bytes,
                        const void *pattern, size_t pattern_size) {
  cl_command_queue queue = context->queue.handle;
  cl_event *event = lcl_queue_next_event(&context->queue, false);
  cl_int status = CL_SUCCESS;
  if (context->device->fills != FILLS_RIGHT || offset + bytes >= too_far_to_fill)
    status = lcl_enqueue_fill_kernel(context, block, offset, bytes, pattern, pattern_size, event);
  else if (block->svm)
    status = lcl_api.clEnqueueSVMMemFill(queue, block->svm + offset, pattern, pattern_size, bytes,
                                         0, NULL, event);
  else
    status = lcl_api.clEnqueueFillBuffer(queue, block->memory, pattern, pattern_size, offset, bytes,
                                         0, NULL, event);
  return record(context, status, "fill", bytes, block);
}

cl_int lcl_enqueue_copy(Context *context, Block *target, size_t target_offset, Block *source,
                        size_t source_offset, size_t bytes) {
  cl_command_queue queue = context->queue.handle;
  cl_event *event = lcl_queue_next_event(&context->queue, false);
  cl_int status =
      source->svm
          ? lcl_api.clEnqueueSVMMemcpy(queue, CL_FALSE, target->svm + target_offset,
                                       source->svm + source_offset, bytes, 0, NULL, event)
          : lcl_api.clEnqueueCopyBuffer(queue, source->memory, target->memory, source_offset,
                                        target_offset, bytes, 0, NULL, event);
  if (record(context, status, "copy", bytes, target) == CL_SUCCESS)
    lcl_block_touch(&context->queue, source, target->last_use);
  return status;
}

static cl_int enqueue_on(cl_command_queue queue, const Transfer *transfer, cl_event after,
                         cl_event *event) {
  const Block *block = transfer->block;
  char *host = transfer->host;
  size_t offset = transfer->offset, bytes = transfer->bytes;
  cl_uint waits = after ? 1 : 0;
  const cl_event *list = after ? &after : NULL;
  if (block->svm)
    return lcl_api.clEnqueueSVMMemcpy(
        queue, CL_FALSE, transfer->is_upload ? block->svm + offset : host,
        transfer->is_upload ? host : block->svm + offset, bytes, waits, list, event);
  return transfer->is_upload ? lcl_api.clEnqueueWriteBuffer(queue, block->memory, CL_FALSE, offset,
                                                            bytes, host, waits, list, event)
                             : lcl_api.clEnqueueReadBuffer(queue, block->memory, CL_FALSE, offset,
                                                           bytes, host, waits, list, event);
}

/* The last command of the main queue that the transfer must follow. */
static Ticket ready_after(const Transfer *transfer) {
  const Block *host = transfer->host_block;
  return lcl_max(transfer->block->last_in_order, host ? host->last_in_order : 0);
}

/* Whether a card's copy engine could make the transfer while queued kernels run. */
static bool can_overtake(const Queue *queue, const Transfer *transfer) {
  const Block *block = transfer->block;
  Ticket ready = ready_after(transfer);
  return queue->side && !queue->profile && !block->svm && !block->shared &&
         transfer->bytes >= least_beside && queue->last_kernel > lcl_max(ready, queue->retired) &&
         (ready <= queue->retired || lcl_queue_event(queue, ready));
}

static cl_int overtake(Queue *queue, const Transfer *transfer, const char *name) {
  Ticket ready = ready_after(transfer);
  cl_event after = ready > queue->retired ? lcl_queue_event(queue, ready) : NULL;
  cl_event event = NULL;
  cl_int status = lcl_api.clFlush(queue->handle);
  if (status == CL_SUCCESS)
    status = enqueue_on(queue->side, transfer, after, &event);
  if (status == CL_SUCCESS)
    status = lcl_queue_join(queue, event, name);
  if (status == CL_SUCCESS)
    transfer->block->last_use = queue->issued;
  if (status == CL_SUCCESS && transfer->host_block)
    transfer->host_block->last_use = queue->issued;
  return status;
}

cl_int lcl_enqueue_transfer(Context *context, const Transfer *transfer) {
  Queue *queue = &context->queue;
  const char *name = transfer->is_upload ? "upload" : "download";
  if (can_overtake(queue, transfer))
    return overtake(queue, transfer, name);
  cl_int status = enqueue_on(queue->handle, transfer, NULL, lcl_queue_next_event(queue, true));
  if (record(context, status, name, transfer->bytes, transfer->block) == CL_SUCCESS &&
      transfer->host_block)
    lcl_block_touch(queue, transfer->host_block, queue->issued);
  return status;
}

static cl_int enqueue_chunk(Context *context, Block *block, size_t offset, Chunk *chunk,
                            bool is_upload) {
  cl_int status = lcl_enqueue_transfer(
      context, &(Transfer){block, offset, chunk->host.bytes, chunk->length, NULL, is_upload});
  if (status == CL_SUCCESS)
    chunk->last_use = context->queue.issued;
  return status;
}

cl_int lcl_enqueue_upload(Context *context, Block *block, size_t offset, Chunk *chunk) {
  return enqueue_chunk(context, block, offset, chunk, true);
}

cl_int lcl_enqueue_download(Context *context, Block *block, size_t offset, Chunk *chunk) {
  return enqueue_chunk(context, block, offset, chunk, false);
}

cl_int lcl_enqueue_image_fill(Context *context, Block *image, const size_t region[3],
                              const void *colour) {
  const size_t *whole = image->image.extents;
  size_t pixel = image->bytes / (whole[0] * whole[1] * whole[2]);
  cl_int status =
      lcl_api.clEnqueueFillImage(context->queue.handle, image->memory, colour, (size_t[3]){0},
                                 region, 0, NULL, lcl_queue_next_event(&context->queue, false));
  return record(context, status, "fill", pixel * region[0] * region[1] * region[2], image);
}

static cl_int copy_pixels(cl_command_queue queue, const ImageCopy *copy, cl_event *event) {
  cl_mem image = copy->image->memory, buffer = copy->buffer->memory;
  const size_t *origin = copy->origin, *region = copy->region;
  if (copy->buffer->kind == BLOCK_PINNED) {
    char *host = copy->buffer->pinned.bytes + copy->offset;
    return copy->to_image ? lcl_api.clEnqueueWriteImage(queue, image, CL_FALSE, origin, region, 0,
                                                        0, host, 0, NULL, event)
                          : lcl_api.clEnqueueReadImage(queue, image, CL_FALSE, origin, region, 0, 0,
                                                       host, 0, NULL, event);
  }
  return copy->to_image ? lcl_api.clEnqueueCopyBufferToImage(queue, buffer, image, copy->offset,
                                                             origin, region, 0, NULL, event)
                        : lcl_api.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region,
                                                             copy->offset, 0, NULL, event);
}

cl_int lcl_enqueue_image_copy(Context *context, const ImageCopy *copy) {
  cl_int status =
      copy_pixels(context->queue.handle, copy, lcl_queue_next_event(&context->queue, false));
  if (record(context, status, "copy", copy->bytes, copy->image) == CL_SUCCESS)
    lcl_block_touch(&context->queue, copy->buffer, copy->image->last_use);
  return status;
}
