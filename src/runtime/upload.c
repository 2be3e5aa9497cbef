#include "runtime/upload.h"

#include "runtime/command.h"
#include "runtime/direct.h"
#include "runtime/reclaim.h"

/* So that no command is long, nor has more work-items than 32 bits count. */
static const size_t largest_fill = LCL_GIB;

typedef struct {
  const Array *array;
  size_t offset, bytes;
  const char *source;
  size_t pattern_size; /* of a fill, whose pattern is `source` */
} Piece;

static cl_int try_upload(lua_State *L, Context *context, void *data) {
  const Piece *piece = data;
  Block *block = lcl_array_block(L, piece->array);
  cl_int status = CL_SUCCESS;
  Chunk *chunk = lcl_staging_take(&context->staging, piece->bytes, &status);
  if (!chunk)
    return status;
  chunk->secret = block->secret;
  lcl_copy_bytes(&context->staging.copier, chunk->host.bytes, piece->source, piece->bytes);
  status = lcl_enqueue_upload(context, block, piece->array->offset + piece->offset, chunk);
  lcl_staging_give(&context->staging, chunk);
  return status;
}

void lcl_upload(lua_State *L, const Array *array, size_t offset, const char *source, size_t bytes) {
  lcl_storage_change(array->storage);
  if (lcl_upload_directly(L, array, offset, source, bytes))
    return;
  for (size_t done = 0; done < bytes; done += STAGING_CHUNK_BYTES) {
    Piece piece = {array, offset + done, lcl_min(bytes - done, STAGING_CHUNK_BYTES), source + done,
                   0};
    lcl_attempt(
        L, lcl_array_device(array),
        &(Request){
            .action = "write to", .layout = &array->layout, .run = try_upload, .data = &piece});
  }
}

static cl_int try_fill(lua_State *L, Context *context, void *data) {
  const Piece *piece = data;
  return lcl_enqueue_fill(context, lcl_array_block(L, piece->array),
                          piece->array->offset + piece->offset, piece->bytes, piece->source,
                          piece->pattern_size);
}

void lcl_fill(lua_State *L, const Array *array, size_t offset, const char *pattern, size_t size) {
  lcl_storage_change(array->storage);
  for (size_t end = array->layout.bytes; offset < end; offset += largest_fill) {
    Piece piece = {array, offset, lcl_min(end - offset, largest_fill), pattern, size};
    lcl_attempt(
        L, lcl_array_device(array),
        &(Request){.action = "fill", .layout = &array->layout, .run = try_fill, .data = &piece});
  }
}

typedef struct {
  const Array *target, *source;
} Copy;

static cl_int try_copy(lua_State *L, Context *context, void *data) {
  const Copy *copy = data;
  return lcl_enqueue_copy(context, lcl_array_block(L, copy->target), copy->target->offset,
                          lcl_array_block(L, copy->source), copy->source->offset,
                          copy->source->layout.bytes);
}

void lcl_copy(lua_State *L, const Array *target, const Array *source) {
  if (source->layout.bytes == 0)
    return;
  lcl_storage_change(target->storage);
  lcl_attempt(L, lcl_array_device(source),
              &(Request){.action = "copy",
                         .layout = &source->layout,
                         .run = try_copy,
                         .data = &(Copy){target, source}});
}
