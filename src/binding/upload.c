/* buffer:write, and buffer:fill for a contiguous buffer. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/pending.h"
#include "binding/strided.h"
#include "binding/transfer_arguments.h"
#include "runtime/pinned_array.h"
#include "runtime/upload.h"

/* Sends the payload's elements after `done` of them to a range of a contiguous array. */
static void send_part(lua_State *L, const Array *array, Range range, const Payload *payload,
                      size_t done) {
  size_t size = array->layout.dtype->size;
  if (payload->host)
    lcl_host_transfer(L, &(HostTransfer){array, payload->host, range.skipped * size, done * size,
                                         range.count * size, .is_upload = true});
  else
    lcl_upload(L, array, range.skipped * size, payload->bytes + done * size, range.count * size);
}

static int buffer_write(lua_State *L) {
  const Array *array = lcl_check_contents(L, true);
  lcl_check_arity(L, 3, "buffer:write(data, options)");
  Payload payload = lcl_check_payload(L, array, true);
  Range range = payload.range;
  if (array->contiguous)
    send_part(L, array, range, &payload, 0);
  for (size_t done = 0; !array->contiguous && done < range.count; lcl_close_top(L)) {
    const Array *piece = lcl_push_piece(L, 1, range.count - done);
    send_part(L, piece, (Range){0, piece->layout.count}, &payload, done);
    lcl_scatter(L, 1, range.skipped + done, lua_gettop(L));
    done += piece->layout.count;
  }
  lua_settop(L, 1);
  return 1;
}

static int buffer_fill(lua_State *L) {
  const Array *array = lcl_check_contents(L, true);
  lcl_check_arity(L, 2, "buffer:fill(value)");
  char pattern[DTYPE_MAX_SIZE];
  lcl_check_element(L, 2, array, pattern);
  luaL_argcheck(L, array->contiguous, 1, "not contiguous");
  lcl_fill(L, array, 0, pattern, array->layout.dtype->size);
  lua_settop(L, 1);
  return 1;
}

/* core.mark_secret(buffer) has the staging memory wiped after each transfer of its bytes. */
static int core_mark_secret(lua_State *L) {
  lcl_array_block(L, lcl_check_contents(L, false))->secret = true;
  return 0;
}

const luaL_Reg lcl_upload_functions[] = {{"mark_secret", core_mark_secret}, {NULL, NULL}};

const luaL_Reg lcl_buffer_upload_methods[] = {
    {"write", buffer_write}, {"fill", buffer_fill}, {NULL, NULL}};
