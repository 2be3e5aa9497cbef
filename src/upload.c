#include "upload.h"

#include "arguments.h"
#include "class.h"
#include "command.h"
#include "error.h"
#include "nested.h"
#include "reclaim.h"

/* So that no command is long, nor has more work-items than 32 bits count. */
static const size_t largest_fill = LCL_GIB;

typedef struct {
  Buffer *buffer;
  size_t offset, bytes;
  const char *source;
  size_t pattern_size; /* of a fill, whose pattern is `source` */
} Piece;

static cl_int try_upload(lua_State *L, Context *context, void *data) {
  const Piece *piece = data;
  Block *block = lcl_buffer_block(L, piece->buffer);
  cl_int status = CL_SUCCESS;
  Chunk *chunk = lcl_staging_take(context, piece->bytes, &status);
  if (!chunk)
    return status;
  lcl_copy_bytes(&context->staging.copier, chunk->bytes, piece->source, piece->bytes);
  status = lcl_enqueue_upload(context, block, piece->buffer->offset + piece->offset, chunk);
  lcl_staging_give(context, chunk);
  return status;
}

void lcl_upload(lua_State *L, Buffer *buffer, size_t offset, const char *source, size_t bytes) {
  for (size_t done = 0; done < bytes; done += STAGING_CHUNK_BYTES) {
    Piece piece = {buffer, offset + done, lcl_min(bytes - done, STAGING_CHUNK_BYTES), source + done,
                   0};
    lcl_attempt(
        L, buffer->handle.device,
        &(Request){
            .action = "write to", .layout = &buffer->layout, .run = try_upload, .data = &piece});
  }
}

static cl_int try_fill(lua_State *L, Context *context, void *data) {
  const Piece *piece = data;
  return lcl_enqueue_fill(context, lcl_buffer_block(L, piece->buffer),
                          piece->buffer->offset + piece->offset, piece->bytes, piece->source,
                          piece->pattern_size);
}

static void fill(lua_State *L, Buffer *buffer, size_t offset, const char *pattern, size_t size) {
  for (size_t end = buffer->layout.bytes; offset < end; offset += largest_fill) {
    Piece piece = {buffer, offset, lcl_min(end - offset, largest_fill), pattern, size};
    lcl_attempt(
        L, buffer->handle.device,
        &(Request){.action = "fill", .layout = &buffer->layout, .run = try_fill, .data = &piece});
  }
}

void lcl_clear(lua_State *L, Buffer *buffer, size_t offset) {
  fill(L, buffer, offset, (char[4]){0}, buffer->layout.bytes % 4 == 0 ? 4 : 1);
}

static int buffer_fill(lua_State *L) {
  Buffer *buffer = lcl_check_buffer(L);
  lcl_check_arity(L, 2, "buffer:fill(value)");
  const Dtype *dtype = buffer->layout.dtype;
  char pattern[DTYPE_MAX_SIZE];
  if (!lcl_dtype_store(L, 2, dtype, pattern))
    lcl_invalid(L, "value must be %s, got %s", lcl_dtype_domain(dtype).chars,
                lcl_show_value(L, 2).chars);
  fill(L, buffer, 0, pattern, dtype->size);
  lua_settop(L, 1);
  return 1;
}

/* A table is flat, or nested to the buffer's own shape. A part is nested in any way. */
static Layout check_table(lua_State *L, const Layout *target, bool whole) {
  Layout given = lcl_nested_layout(L, 2, target->dtype);
  bool matches = given.rank == 1 ? given.count == target->count
                                 : memcmp(given.shape, target->shape, sizeof given.shape) == 0;
  if (whole && !matches)
    lcl_invalid(L, "data has %zu elements as %s, but the buffer has %zu as %s", given.count,
                lcl_show_layout(&given).chars, target->count, lcl_show_layout(target).chars);
  return given;
}

static int buffer_write(lua_State *L) {
  Buffer *buffer = lcl_check_buffer(L);
  const Layout *layout = &buffer->layout;
  lcl_check_arity(L, 3, "buffer:write(data, options)");
  lcl_check_options(L, 3, (const char *const[]){"first", NULL});
  bool whole = !lcl_push_option(L, 3, "first"), is_table = lua_istable(L, 2);
  size_t skipped = whole ? 0 : lcl_check_positive(L, -1, "first") - 1;
  if (!is_table && lua_type(L, 2) != LUA_TSTRING)
    lcl_invalid(L, "data must be a binary string or a table, got %s", lcl_show_value(L, 2).chars);

  Layout given = is_table ? check_table(L, layout, whole) : (Layout){.bytes = lua_rawlen(L, 2)};
  size_t bytes = given.bytes, size = layout->dtype->size;
  if (whole && bytes != layout->bytes)
    lcl_invalid(L, "data has %zu bytes, but %s holds %zu", bytes, lcl_show_layout(layout).chars,
                layout->bytes);
  if (bytes % size != 0)
    lcl_invalid(L, "data has %zu bytes, which is not a whole number of %s elements", bytes,
                layout->dtype->name);
  if (skipped > layout->count || bytes / size > layout->count - skipped)
    lcl_invalid(L, "data has %zu elements, which from first = %zu run past the buffer's %zu",
                bytes / size, skipped + 1, layout->count);
  const char *source = is_table ? lcl_nested_pack(L, 2, &given) : lua_tostring(L, 2);
  lcl_upload(L, buffer, skipped * size, source, bytes);
  lua_settop(L, 1);
  return 1;
}

void lcl_open_upload(lua_State *L) {
  static const luaL_Reg methods[] = {{"write", buffer_write}, {"fill", buffer_fill}, {NULL, NULL}};
  lcl_extend_class(L, LCL_BUFFER, methods);
}
