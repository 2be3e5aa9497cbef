#include "discovery.h"

#include "error.h"
#include "process.h"
#include "properties.h"

#include <math.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 64, PLATFORM_NOT_FOUND = -1001 };

/* The stack of core.discover. */
enum { KNOWN = 1, DEVICES, PROBLEMS };

typedef struct {
  cl_platform_id id;
  char name[128];
  cl_int status;
  cl_uint count;
  cl_device_id devices[MOST_DEVICES];
} Platform;

typedef struct {
  cl_int status;
  cl_uint count;
  Platform platforms[MOST_PLATFORMS];
} Survey;

static void take_survey(void *data) {
  Survey *survey = data;
  cl_platform_id ids[MOST_PLATFORMS];
  survey->status = clGetPlatformIDs(MOST_PLATFORMS, ids, &survey->count);
  survey->count = survey->status == CL_SUCCESS ? lcl_min(survey->count, MOST_PLATFORMS) : 0;
  for (cl_uint i = 0; i < survey->count; i++) {
    Platform *platform = &survey->platforms[i];
    platform->id = ids[i];
    if (clGetPlatformInfo(ids[i], CL_PLATFORM_NAME, sizeof platform->name, platform->name, NULL))
      snprintf(platform->name, sizeof platform->name, "platform %u", i + 1);
    platform->status = clGetDeviceIDs(ids[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES, platform->devices,
                                      &platform->count);
    platform->count = platform->status == CL_SUCCESS ? lcl_min(platform->count, MOST_DEVICES) : 0;
  }
}

static lua_Integer append(lua_State *L, int list) {
  lua_Integer index = (lua_Integer)lua_rawlen(L, list) + 1;
  lua_rawseti(L, list, index);
  return index;
}

/* Pushes the state's object for a device, or lists a problem and returns NULL. */
static Device *push_device(lua_State *L, const Platform *platform, cl_device_id id) {
  if (lua_rawgetp(L, KNOWN, id) == LUA_TUSERDATA)
    return lua_touserdata(L, -1);
  lua_pop(L, 1);

  Device *device = lua_newuserdatauv(L, sizeof *device, DEVICE_USER_VALUE_INFO);
  *device = (Device){.state = lcl_state(L),
                     .platform_id = platform->id,
                     .id = id,
                     .timeout = HUGE_VAL,
                     .collector = {.early = true}};
  Phrase problem = lcl_read_properties(L, device);
  lua_setiuservalue(L, -2, DEVICE_USER_VALUE_INFO);
  if (problem.chars[0]) {
    lua_pop(L, 1);
    lua_pushfstring(L, "%s: cannot use device \"%s\": %s", platform->name, device->name,
                    problem.chars);
    append(L, PROBLEMS);
    return NULL;
  }
  luaL_setmetatable(L, LCL_DEVICE);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, KNOWN, id);
  return device;
}

static void add_platform(lua_State *L, const Platform *platform) {
  if (platform->status != CL_SUCCESS) {
    lua_pushfstring(L, "%s: clGetDeviceIDs returned %s", platform->name,
                    lcl_show_status(platform->status).chars);
    append(L, PROBLEMS);
  }
  for (cl_uint i = 0; i < platform->count; i++) {
    Device *device = push_device(L, platform, platform->devices[i]);
    if (device)
      device->index = (int)append(L, DEVICES);
  }
}

/* core.discover() returns the devices, the problems, and the number of platforms. */
static int core_discover(lua_State *L) {
  lua_settop(L, 0);
  lcl_state_push_devices(L);
  lua_newtable(L);
  lua_newtable(L);
  if (lcl_process_forked()) {
    lua_pushliteral(L, LCL_FORK_MESSAGE);
    append(L, PROBLEMS);
    return 2;
  }

  Survey survey = {0};
  lcl_process_load_drivers(take_survey, &survey);
  if (survey.status != CL_SUCCESS && survey.status != PLATFORM_NOT_FOUND) {
    lua_pushfstring(L, "clGetPlatformIDs returned %s", lcl_show_status(survey.status).chars);
    append(L, PROBLEMS);
  }
  for (cl_uint i = 0; i < survey.count; i++)
    add_platform(L, &survey.platforms[i]);
  lua_pushinteger(L, survey.count);
  return 3;
}

void lcl_open_discovery(lua_State *L) {
  lua_pushcfunction(L, core_discover);
  lua_setfield(L, -2, "discover");
}
