/* Noticing Ctrl-C in a long call, for the core and for the modules that need no OpenCL. */
#ifndef LCL_INTERRUPT_H
#define LCL_INTERRUPT_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>

/* On Ctrl-C, `lua` and hosts like it set a hook on the main thread that raises an error at its
 * very next call or instruction. Returns that hook, or NULL. */
static inline lua_Hook lcl_pending_interrupt(lua_State *L) {
  const int mask = LUA_MASKCALL | LUA_MASKCOUNT;
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *main_thread = lua_tothread(L, -1);
  lua_pop(L, 1);
  bool is_set = (lua_gethookmask(main_thread) & mask) == mask && lua_gethookcount(main_thread) == 1;
  return is_set ? lua_gethook(main_thread) : NULL;
}

static inline int lcl_do_nothing(lua_State *L) {
  (void)L;
  return 0;
}

/* Gives the hook of a pending Ctrl-C the call that it waits for. */
static inline void lcl_give_way_to_interrupt(lua_State *L) {
  lua_Hook hook = lcl_pending_interrupt(L);
  if (!hook)
    return;
  if (lua_gethook(L) != hook)
    luaL_error(L, "interrupted!"); /* in a coroutine, which that hook does not reach */
  lua_pushcfunction(L, lcl_do_nothing);
  lua_call(L, 0, 0);
}

#endif
