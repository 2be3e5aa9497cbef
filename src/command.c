#include "command.h"

static cl_int record(Context *context, cl_int status, const char *name, Block *block, Chunk *chunk) {
  if (status != CL_SUCCESS)
    return status;
  block->last_use = lcl_queue_record(&context->queue, name, false);
  if (chunk)
    chunk->last_use = block->last_use;
  return CL_SUCCESS;
}

cl_int lcl_enqueue_fill(Context *context, Block *block, size_t offset, size_t bytes,
                        const void *pattern, size_t pattern_size) {
  cl_command_queue queue = context->queue.handle;
  cl_event *event = lcl_queue_next_event(&context->queue, false);
  cl_int status = block->svm ? clEnqueueSVMMemFill(queue, block->svm + offset, pattern, pattern_size,
                                                   bytes, 0, NULL, event)
                             : clEnqueueFillBuffer(queue, block->memory, pattern, pattern_size,
                                                   offset, bytes, 0, NULL, event);
  return record(context, status, "fill", block, NULL);
}

cl_int lcl_enqueue_upload(Context *context, Block *block, size_t offset, Chunk *chunk) {
  cl_command_queue queue = context->queue.handle;
  cl_event *event = lcl_queue_next_event(&context->queue, true);
  cl_int status = block->svm ? clEnqueueSVMMemcpy(queue, CL_FALSE, block->svm + offset, chunk->bytes,
                                                  chunk->length, 0, NULL, event)
                             : clEnqueueWriteBuffer(queue, block->memory, CL_FALSE, offset,
                                                    chunk->length, chunk->bytes, 0, NULL, event);
  return record(context, status, "upload", block, chunk);
}

cl_int lcl_enqueue_download(Context *context, Block *block, size_t offset, Chunk *chunk) {
  cl_command_queue queue = context->queue.handle;
  cl_event *event = lcl_queue_next_event(&context->queue, true);
  cl_int status = block->svm ? clEnqueueSVMMemcpy(queue, CL_FALSE, chunk->bytes, block->svm + offset,
                                                  chunk->length, 0, NULL, event)
                             : clEnqueueReadBuffer(queue, block->memory, CL_FALSE, offset,
                                                   chunk->length, chunk->bytes, 0, NULL, event);
  return record(context, status, "download", block, chunk);
}
