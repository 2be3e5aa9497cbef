#include "profile.h"

#include "context.h"
#include "error.h"
#include "wait.h"

enum { MOST_ROWS = 128 };

typedef struct {
  char name[COMMAND_NAME_SIZE];
  bool is_kernel;
  lua_Integer calls, bytes;
  double seconds;
} Row;

struct Profile {
  size_t count;
  Row rows[MOST_ROWS + 1]; /* the last takes all names beyond the others */
};

static Row *row_for(Profile *profile, const Command *command) {
  Row *row = profile->rows;
  for (; row < profile->rows + profile->count; row++)
    if (row == profile->rows + MOST_ROWS ||
        (row->is_kernel == command->is_kernel && strcmp(row->name, command->name) == 0))
      return row;
  bool full = profile->count++ == MOST_ROWS;
  snprintf(row->name, sizeof row->name, "%s", full ? "(others)" : command->name);
  row->is_kernel = full || command->is_kernel;
  return row;
}

cl_int lcl_device_seconds(cl_event first, cl_event last, double *seconds) {
  cl_ulong start = 0, end = 0;
  cl_int status =
      clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  if (status == CL_SUCCESS)
    status = clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  if (status == CL_SUCCESS)
    *seconds = end > start ? (double)(end - start) * 1e-9 : 0;
  return status;
}

void lcl_profile_add(Profile *profile, const Command *command) {
  if (!command->is_kernel && command->bytes == 0)
    return;
  Row *row = row_for(profile, command);
  row->calls++;
  row->bytes += (lua_Integer)command->bytes;
  double seconds = 0;
  lcl_device_seconds(command->event, command->event, &seconds);
  row->seconds += seconds;
}

/* core.start_profile(device) */
static int core_start_profile(lua_State *L) {
  Device *device = lcl_check_device(L);
  lcl_drain(L, device, device->timeout);
  Queue *queue = &lcl_context(L, device)->queue;
  if (queue->profile)
    lcl_invalid(L, "%s is being profiled already; dev:profile does not nest", device->name);
  queue->profile = calloc(1, sizeof *queue->profile);
  if (!queue->profile)
    lcl_raise(L, "out_of_memory", "the host has no memory for a profile");
  return 0;
}

/* core.stop_profile(device) returns the rows for the commands that are known to have ended. */
static int core_stop_profile(lua_State *L) {
  Context *context = lcl_check_device(L)->context;
  Profile profile = {0};
  if (context && context->queue.profile) {
    profile = *context->queue.profile;
    free(context->queue.profile);
    context->queue.profile = NULL;
  }
  lua_createtable(L, (int)profile.count, 0);
  for (size_t i = 0; i < profile.count; i++) {
    const Row *row = &profile.rows[i];
    lua_createtable(L, 0, 5);
    lua_pushstring(L, row->name);
    lua_setfield(L, -2, "name");
    lua_pushstring(L, row->is_kernel ? "kernel" : "transfer");
    lua_setfield(L, -2, "kind");
    lua_pushinteger(L, row->calls);
    lua_setfield(L, -2, "calls");
    lua_pushinteger(L, row->bytes);
    lua_setfield(L, -2, "bytes");
    lua_pushnumber(L, row->seconds);
    lua_setfield(L, -2, "seconds");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

void lcl_open_profile(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"start_profile", core_start_profile}, {"stop_profile", core_stop_profile}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
