/* What dev:profile is made of. */
#include "binding/parts.h"

#include "binding/object.h"
#include "runtime/reclaim.h"
#include "runtime/wait.h"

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
  queue->profile->tick = device->tick;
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
    const ProfileRow *row = &profile.rows[i];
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

const luaL_Reg lcl_profile_functions[] = {
    {"start_profile", core_start_profile}, {"stop_profile", core_stop_profile}, {NULL, NULL}};
