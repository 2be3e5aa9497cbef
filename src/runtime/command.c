#include "runtime/command.h"

#include "runtime/far_fill.h"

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
  if (offset + bytes >= FAR_FILL_BYTES)
    status = lcl_enqueue_far_fill(context, block, offset, bytes, pattern, pattern_size, event);
  else if (block->svm)
    status = clEnqueueSVMMemFill(queue, block->svm + offset, pattern, pattern_size, bytes, 0, NULL,
                                 event);
  else
    status = clEnqueueFillBuffer(queue, block->memory, pattern, pattern_size, offset, bytes, 0,
                                 NULL, event);
  return record(context, status, "fill", bytes, block);
}

cl_int lcl_enqueue_copy(Context *context, Block *target, size_t target_offset, Block *source,
                        size_t source_offset, size_t bytes) {
  cl_command_queue queue = context->queue.handle;
  cl_event *event = lcl_queue_next_event(&context->queue, false);
  cl_int status = source->svm
                      ? clEnqueueSVMMemcpy(queue, CL_FALSE, target->svm + target_offset,
                                           source->svm + source_offset, bytes, 0, NULL, event)
                      : clEnqueueCopyBuffer(queue, source->memory, target->memory, source_offset,
                                            target_offset, bytes, 0, NULL, event);
  if (record(context, status, "copy", bytes, target) == CL_SUCCESS)
    lcl_block_touch(&context->queue, source, target->last_use);
  return status;
}

typedef struct {
  Block *block;
  size_t offset;
  Chunk *chunk;
  bool upload;
} Transfer;

static cl_int enqueue_on(cl_command_queue queue, const Transfer *transfer, cl_event after,
                         cl_event *event) {
  const Block *block = transfer->block;
  char *host = transfer->chunk->bytes;
  size_t offset = transfer->offset, bytes = transfer->chunk->length;
  cl_uint waits = after ? 1 : 0;
  const cl_event *list = after ? &after : NULL;
  if (block->svm)
    return clEnqueueSVMMemcpy(queue, CL_FALSE, transfer->upload ? block->svm + offset : host,
                              transfer->upload ? host : block->svm + offset, bytes, waits, list,
                              event);
  return transfer->upload ? clEnqueueWriteBuffer(queue, block->memory, CL_FALSE, offset, bytes,
                                                 host, waits, list, event)
                          : clEnqueueReadBuffer(queue, block->memory, CL_FALSE, offset, bytes, host,
                                                waits, list, event);
}

/* Whether a card's copy engine could make the transfer while queued kernels run. */
static bool can_overtake(const Queue *queue, const Transfer *transfer) {
  const Block *block = transfer->block;
  Ticket ready = block->last_in_order;
  return queue->side && !queue->profile && !block->svm && !block->shared &&
         transfer->chunk->length >= least_beside &&
         queue->last_kernel > lcl_max(ready, queue->retired) &&
         (ready <= queue->retired || lcl_queue_event(queue, ready));
}

static cl_int overtake(Queue *queue, const Transfer *transfer, const char *name) {
  Block *block = transfer->block;
  cl_event after =
      block->last_in_order > queue->retired ? lcl_queue_event(queue, block->last_in_order) : NULL;
  cl_event event = NULL;
  cl_int status = clFlush(queue->handle);
  if (status == CL_SUCCESS)
    status = enqueue_on(queue->side, transfer, after, &event);
  if (status == CL_SUCCESS)
    status = lcl_queue_join(queue, event, name);
  if (status == CL_SUCCESS)
    block->last_use = queue->issued;
  return status;
}

static cl_int enqueue_transfer(Context *context, const Transfer *transfer) {
  Queue *queue = &context->queue;
  const char *name = transfer->upload ? "upload" : "download";
  cl_int status =
      can_overtake(queue, transfer)
          ? overtake(queue, transfer, name)
          : record(context,
                   enqueue_on(queue->handle, transfer, NULL, lcl_queue_next_event(queue, true)),
                   name, transfer->chunk->length, transfer->block);
  if (status == CL_SUCCESS)
    transfer->chunk->last_use = queue->issued;
  return status;
}

cl_int lcl_enqueue_upload(Context *context, Block *block, size_t offset, Chunk *chunk) {
  return enqueue_transfer(context, &(Transfer){block, offset, chunk, true});
}

cl_int lcl_enqueue_download(Context *context, Block *block, size_t offset, Chunk *chunk) {
  return enqueue_transfer(context, &(Transfer){block, offset, chunk, false});
}
