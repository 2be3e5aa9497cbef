/* Moving a box of a large array on the host to and from a pinned array, where it lies packed.
 *
 * A box is an offset and a list of axes from the innermost, each {extent = count, step}, in bytes.
 * The first has a step of 1. The large array is a string, or bytes that can be written to. */
#include "binding/parts.h"

#include "binding/fields.h"
#include "binding/object.h"
#include "platform/host_memory.h"
#include "runtime/pinned_array.h"

#define BYTES_CLASS "lunacl.Bytes"

enum { PINNED = 1, LARGE, OFFSET, AXES };
enum { MOST_AXES = 64 };

typedef struct {
  int rank;
  size_t offset, extents[MOST_AXES], steps[MOST_AXES];
} Box;

/* core.new_bytes(count) */
static int core_new_bytes(lua_State *L) {
  const size_t count = (size_t)luaL_checkinteger(L, 1);
  lcl_with_large_pages(lua_newuserdatauv(L, count, 0), count);
  luaL_newmetatable(L, BYTES_CLASS);
  lua_setmetatable(L, -2);
  return 1;
}

/* core.bytes_text(bytes) returns a copy that is a string. */
static int core_bytes_text(lua_State *L) {
  const char *bytes = luaL_checkudata(L, 1, BYTES_CLASS);
  lua_pushlstring(L, bytes, lua_rawlen(L, 1));
  return 1;
}

/* Raises unless the box lies within the large array, and the pinned one has room for it. */
static void check_box(lua_State *L, size_t room, Box *box) {
  luaL_checktype(L, AXES, LUA_TTABLE);
  const size_t size = lua_rawlen(L, LARGE), rank = lua_rawlen(L, AXES);
  size_t last = box->offset = (size_t)luaL_checkinteger(L, OFFSET);
  luaL_argcheck(L, rank >= 1 && rank <= MOST_AXES && last < size, AXES, "not a box of the array");
  box->rank = (int)rank;
  for (int axis = 0; axis < box->rank; axis++, lua_pop(L, 2)) {
    lua_geti(L, AXES, axis + 1);
    const size_t extent = box->extents[axis] = (size_t)lcl_get_integer(L, lua_gettop(L), "extent");
    lua_geti(L, -1, 1);
    const size_t step = box->steps[axis] = (size_t)lua_tointeger(L, -1);
    luaL_argcheck(L,
                  extent >= 1 && extent <= room && step >= 1 && (axis > 0 || step == 1) &&
                      extent - 1 <= (size - 1 - last) / step,
                  AXES, "not a box of the array");
    last += (extent - 1) * step, room /= extent;
  }
}

/* Copies each run of the box from `source`, or else to `target`. */
static void move_box(lua_State *L, const char *source, char *target) {
  const Array *pinned = &((const Buffer *)luaL_checkudata(L, PINNED, LCL_PINNED_ARRAY))->array;
  Box box = {0};
  check_box(L, pinned->layout.bytes, &box);
  char *packed = lcl_host_bytes(L, pinned, lcl_array_device(pinned)->timeout);
  size_t places[MOST_AXES] = {0}, at = box.offset;
  for (int axis = 0; axis < box.rank; packed += box.extents[0]) {
    if (source)
      memcpy(packed, source + at, box.extents[0]);
    else
      memcpy(target + at, packed, box.extents[0]);
    for (axis = 1; axis < box.rank && ++places[axis] == box.extents[axis]; axis++) {
      at -= (box.extents[axis] - 1) * box.steps[axis];
      places[axis] = 0;
    }
    at += axis < box.rank ? box.steps[axis] : 0;
  }
}

/* core.gather(pinned, large, offset, axes) first waits for the pinned array's transfers, as does
 * core.scatter, which goes the other way. */
static int core_gather(lua_State *L) {
  const bool is_string = lua_type(L, LARGE) == LUA_TSTRING;
  move_box(L, is_string ? lua_tostring(L, LARGE) : luaL_checkudata(L, LARGE, BYTES_CLASS), NULL);
  return 0;
}

static int core_scatter(lua_State *L) {
  move_box(L, NULL, luaL_checkudata(L, LARGE, BYTES_CLASS));
  return 0;
}

/* core.first_bytes(pinned, count) is a view of those. */
static int core_first_bytes(lua_State *L) {
  const Array *pinned = &((const Buffer *)luaL_checkudata(L, PINNED, LCL_PINNED_ARRAY))->array;
  const size_t count = (size_t)luaL_checkinteger(L, 2);
  luaL_argcheck(L, pinned->layout.dtype->size == 1 && count <= pinned->layout.bytes, 2,
                "not so many bytes");
  Layout layout = lcl_layout(pinned->layout.dtype);
  lcl_layout_extend(L, &layout, count);
  lua_getiuservalue(L, PINNED, USER_VALUE_DEVICE);
  Array *view = &lcl_push_bare(L, -1, LCL_PINNED_ARRAY, &layout)->array;
  lcl_host_block(L, pinned);
  view->offset = pinned->offset;
  lcl_share_storage(L, view, pinned);
  return 1;
}

const luaL_Reg lcl_box_functions[] = {
    {"new_bytes", core_new_bytes},     {"bytes_text", core_bytes_text},
    {"first_bytes", core_first_bytes}, {"gather", core_gather},
    {"scatter", core_scatter},         {NULL, NULL}};
