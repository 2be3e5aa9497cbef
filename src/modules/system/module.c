#include "system.h"

#include <signal.h>
#include <sys/random.h>
#include <time.h>

/* system.random(count) returns bytes that are fit for salts and keys. */
static int system_random(lua_State *L) {
  enum { MOST_AT_ONCE = 256 };
  lua_Integer count = luaL_checkinteger(L, 1);
  luaL_argcheck(L, count >= 0, 1, "negative");
  luaL_Buffer result;
  char *bytes = luaL_buffinitsize(L, &result, (size_t)count);
  for (lua_Integer done = 0; done < count; done += MOST_AT_ONCE)
    if (getentropy(bytes + done,
                   (size_t)(count - done < MOST_AT_ONCE ? count - done : MOST_AT_ONCE)) != 0)
      return luaL_fileresult(L, 0, NULL);
  luaL_pushresultsize(&result, (size_t)count);
  return 1;
}

/* system.sleep(seconds) may end early, as on Ctrl-C. */
static int system_sleep(lua_State *L) {
  double seconds = luaL_checknumber(L, 1);
  luaL_argcheck(L, seconds >= 0 && seconds < 1e9, 1, "out of range");
  time_t whole = (time_t)seconds;
  nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
  return 0;
}

/* system.abruptly(work) calls it with Ctrl-C ending the process at once, unless that is ignored.
 * It is for the command, around a call that may never come back to Lua. */
static int system_abruptly(lua_State *L) {
  struct sigaction previous;
  lua_settop(L, 1);
  sigaction(SIGINT, NULL, &previous);
  if (previous.sa_handler != SIG_IGN)
    signal(SIGINT, SIG_DFL);
  int status = lua_pcall(L, 0, LUA_MULTRET, 0);
  sigaction(SIGINT, &previous, NULL);
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

__attribute__((visibility("default"))) int luaopen_lunacl_system(lua_State *L) {
  static const luaL_Reg functions[] = {{"random", system_random},
                                       {"sleep", system_sleep},
                                       {"abruptly", system_abruptly},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  lcl_open_files(L);
  lcl_open_children(L);
  return 1;
}
