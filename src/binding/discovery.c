/* Finding the devices. One broken platform hides no other. */
#include "binding/parts.h"

#include "binding/object.h"
#include "binding/properties.h"
#include "platform/process.h"
#include "runtime/survey.h"

#include <math.h>

/* The stack of core.discover. */
enum { KNOWN = 1, DEVICES, PROBLEMS };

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
                     .serial = lcl_state(L)->devices++,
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
  if (lcl_process_forked() || !lcl_process_can_load_drivers()) {
    lua_pushstring(L, lcl_process_forked() ? LCL_FORK_MESSAGE : LCL_NO_THREADS_MESSAGE);
    append(L, PROBLEMS);
    return 2;
  }

  Survey survey = {0};
  lcl_take_survey(&survey);
  if (survey.no_loader) {
    lua_pushstring(L, survey.no_loader);
    append(L, PROBLEMS);
    return 2;
  }
  if (survey.status != CL_SUCCESS && survey.status != PLATFORM_NOT_FOUND) {
    lua_pushfstring(L, "clGetPlatformIDs returned %s", lcl_show_status(survey.status).chars);
    append(L, PROBLEMS);
  }
  for (cl_uint i = 0; i < survey.count; i++)
    add_platform(L, &survey.platforms[i]);
  lua_pushinteger(L, survey.count);
  return 3;
}

const luaL_Reg lcl_discovery_functions[] = {{"discover", core_discover}, {NULL, NULL}};
