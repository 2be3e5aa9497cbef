#include "base/state.h"

static const char registry_key[] = "lunacl.state";

static int state_gc(lua_State *L) {
  State *state = lua_touserdata(L, 1);
  state->closing = true;
  return 0;
}

static State *push_state(lua_State *L) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, registry_key) == LUA_TUSERDATA)
    return lua_touserdata(L, -1);
  lua_pop(L, 1);

  State *state = lua_newuserdatauv(L, sizeof *state, 1);
  *state = (State){.ceiling = SIZE_MAX};
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, state_gc);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, registry_key);
  return state;
}

State *lcl_state(lua_State *L) {
  State *state = push_state(L);
  lua_pop(L, 1);
  return state;
}

void lcl_state_push_devices(lua_State *L) {
  push_state(L);
  lua_getiuservalue(L, -1, 1);
  lua_remove(L, -2);
}
