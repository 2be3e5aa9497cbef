#include "binding/work_size.h"

#include "base/error.h"
#include "binding/arguments.h"

/* One of the lists in a work size. */
typedef struct {
  const char *name;
  lua_Integer least;
} Quantity;

static const Quantity items = {"work size", 0}, group = {"work-group size", 1},
                      offset = {"offset", 0};

static size_t check_extent(lua_State *L, int index, const Kernel *kernel, const Quantity *what) {
  lua_Integer extent = 0;
  if (!lcl_to_integer(L, index, &extent) || extent < what->least)
    lcl_invalid(L, "kernel %s: the %s must be %sa positive integer or a list of 1 to 3, got %s",
                kernel->name.chars, what->name, what->least == 0 ? "0, " : "",
                lcl_show_value(L, index).chars);
  return (size_t)extent;
}

static cl_uint check_extents(lua_State *L, int index, const Kernel *kernel, const Quantity *what,
                             size_t *extents) {
  if (!lua_istable(L, index)) {
    extents[0] = check_extent(L, index, kernel, what);
    return 1;
  }
  size_t rank = lua_rawlen(L, index);
  if (rank < 1 || rank > 3)
    lcl_invalid(L, "kernel %s: the %s has %zu dimensions; it needs 1 to 3", kernel->name.chars,
                what->name, rank);
  for (size_t axis = 0; axis < rank; axis++) {
    lua_rawgeti(L, index, (lua_Integer)axis + 1);
    extents[axis] = check_extent(L, -1, kernel, what);
    lua_pop(L, 1);
  }
  return (cl_uint)rank;
}

/* The option on top, which has as many dimensions as the work size. */
static void check_option(lua_State *L, const Kernel *kernel, const WorkSize *size,
                         const Quantity *what, size_t *extents) {
  const int index = lua_gettop(L);
  cl_uint rank = check_extents(L, index, kernel, what, extents);
  for (lua_pushnil(L); lua_istable(L, index) && lua_next(L, index); lua_pop(L, 1))
    if (lcl_list_place(L, rank) < 0)
      lcl_invalid(L, "kernel %s: the %s must be a list, but has the key %s", kernel->name.chars,
                  what->name, lcl_show_value(L, -2).chars);
  lua_settop(L, index);
  if (rank != size->rank)
    lcl_invalid(L, "kernel %s: the %s %s and the work size %s differ in dimensions",
                kernel->name.chars, what->name, lcl_show_extents(extents, rank).chars,
                lcl_show_extents(size->items, size->rank).chars);
}

/* Reads `group` and `offset`, and refuses any other key. Returns whether there was a group. */
static bool check_options(lua_State *L, int index, const Kernel *kernel, WorkSize *size) {
  bool has_group = false;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2) && (lua_Unsigned)lua_tointeger(L, -2) - 1 < size->rank)
      continue;
    const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
    if (strcmp(key, "group") == 0) {
      check_option(L, kernel, size, &group, size->group);
      has_group = true;
    } else if (strcmp(key, "offset") == 0) {
      check_option(L, kernel, size, &offset, size->offset);
    } else {
      lcl_invalid(L, "kernel %s: unknown option %s in the work size; the options are group, offset",
                  kernel->name.chars, lcl_show_value(L, -2).chars);
    }
  }
  for (cl_uint axis = 0; axis < size->rank; axis++)
    if (size->offset[axis] > (size_t)PTRDIFF_MAX - size->items[axis])
      lcl_invalid(L, "kernel %s: the offset %s overflows with the work size", kernel->name.chars,
                  lcl_show_extents(size->offset, size->rank).chars);
  return has_group;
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
    if (size->items[axis] % size->group[axis] != 0 && !kernel->takes_uneven_groups)
      lcl_invalid(L, "kernel %s: the work size %s is not a multiple of the work-group size %s%s",
                  kernel->name.chars, lcl_show_extents(size->items, size->rank).chars,
                  lcl_show_extents(size->group, lcl_max(axis + 1, size->rank)).chars,
                  device->has_uneven_groups
                      ? "; on this device, the flag -cl-std=CL2.0 or -cl-std=CL3.0 allows that"
                      : "");
  }
}

WorkSize lcl_check_work_size(lua_State *L, int index, const Kernel *kernel) {
  WorkSize size = {.items = {1, 1, 1}, .group = {1, 1, 1}};
  size.rank = check_extents(L, index, kernel, &items, size.items);
  if (!lcl_has_no_work(&size) &&
      size.items[0] > (size_t)PTRDIFF_MAX / size.items[1] / size.items[2])
    lcl_invalid(L, "kernel %s: the work size %s overflows", kernel->name.chars,
                lcl_show_extents(size.items, size.rank).chars);

  bool given = lua_istable(L, index) && check_options(L, index, kernel, &size);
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
