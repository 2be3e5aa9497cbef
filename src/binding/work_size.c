#include "binding/work_size.h"

#include "base/error.h"
#include "binding/arguments.h"

static size_t check_extent(lua_State *L, int index, const Kernel *kernel, const char *what) {
  lua_Integer extent = 0;
  if (!lcl_to_integer(L, index, &extent) || extent < 1)
    lcl_invalid(L, "kernel %s: the %s must be a positive integer or a list of 1 to 3, got %s",
                kernel->name.chars, what, lcl_show_value(L, index).chars);
  return (size_t)extent;
}

static cl_uint check_extents(lua_State *L, int index, const Kernel *kernel, const char *what,
                             size_t *extents) {
  if (!lua_istable(L, index)) {
    extents[0] = check_extent(L, index, kernel, what);
    return 1;
  }
  size_t rank = lua_rawlen(L, index);
  if (rank < 1 || rank > 3)
    lcl_invalid(L, "kernel %s: the %s has %zu dimensions; it needs 1 to 3", kernel->name.chars,
                what, rank);
  for (size_t axis = 0; axis < rank; axis++) {
    lua_rawgeti(L, index, (lua_Integer)axis + 1);
    extents[axis] = check_extent(L, -1, kernel, what);
    lua_pop(L, 1);
  }
  return (cl_uint)rank;
}

/* Of the list on top. */
static void check_group_keys(lua_State *L, const Kernel *kernel, cl_uint rank) {
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    if (lcl_list_place(L, rank) < 0)
      lcl_invalid(L, "kernel %s: the work-group size must be a list, but has the key %s",
                  kernel->name.chars, lcl_show_value(L, -2).chars);
}

/* Reads `group`, and refuses any other key. Returns whether there was one. */
static bool check_group_option(lua_State *L, int index, const Kernel *kernel, WorkSize *size) {
  bool given = false;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2) && (lua_Unsigned)lua_tointeger(L, -2) - 1 < size->rank)
      continue;
    if (lua_type(L, -2) != LUA_TSTRING || strcmp(lua_tostring(L, -2), "group") != 0)
      lcl_invalid(L, "kernel %s: unknown option %s in the work size; the only one is group",
                  kernel->name.chars, lcl_show_value(L, -2).chars);
    cl_uint rank = check_extents(L, lua_gettop(L), kernel, "work-group size", size->group);
    if (lua_istable(L, -1))
      check_group_keys(L, kernel, rank);
    if (rank != size->rank)
      lcl_invalid(L, "kernel %s: the work-group size %s and the work size %s differ in dimensions",
                  kernel->name.chars, lcl_show_extents(size->group, rank).chars,
                  lcl_show_extents(size->items, size->rank).chars);
    given = true;
  }
  return given;
}

static void check_group(lua_State *L, const Kernel *kernel, WorkSize *size) {
  const Device *device = kernel->handle.device;
  /* NVIDIA reports 256 for kernels that run in groups of 1024, so there a launch finds out. */
  size_t most = device->is_nvidia ? device->max_group : kernel->max_group;
  size->group_items = 1;
  for (cl_uint axis = 0; axis < 3; axis++) {
    if (size->group[axis] > device->max_group_shape[axis] ||
        (size->group_items *= size->group[axis]) > most)
      lcl_raise_group_too_large(L, kernel, size);
  }
  for (cl_uint axis = 0; axis < 3; axis++) {
    if (size->items[axis] % size->group[axis] != 0)
      lcl_invalid(L, "kernel %s: the work size %s is not a multiple of the work-group size %s",
                  kernel->name.chars, lcl_show_extents(size->items, size->rank).chars,
                  lcl_show_extents(size->group, lcl_max(axis + 1, size->rank)).chars);
  }
}

WorkSize lcl_check_work_size(lua_State *L, int index, const Kernel *kernel) {
  WorkSize size = {.items = {1, 1, 1}, .group = {1, 1, 1}};
  size.rank = check_extents(L, index, kernel, "work size", size.items);
  if (size.items[0] > (size_t)PTRDIFF_MAX / size.items[1] / size.items[2])
    lcl_invalid(L, "kernel %s: the work size %s overflows", kernel->name.chars,
                lcl_show_extents(size.items, size.rank).chars);

  bool given = lua_istable(L, index) && check_group_option(L, index, kernel, &size);
  if (kernel->required_group[0]) {
    if (given && memcmp(size.group, kernel->required_group, sizeof size.group) != 0)
      lcl_invalid(L, "kernel %s: the work-group size is %s, but the kernel requires %s",
                  kernel->name.chars, lcl_show_extents(size.group, size.rank).chars,
                  lcl_show_extents(kernel->required_group, 3).chars);
    memcpy(size.group, kernel->required_group, sizeof size.group);
  }
  if (given || kernel->required_group[0])
    check_group(L, kernel, &size);
  return size;
}
