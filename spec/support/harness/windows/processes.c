/* What Windows has of the same. */
#include "../harness.h"

#include <windows.h>

/* kill(signal) ends this process as a shell would report that signal. */
static int end_process(lua_State *L) {
  TerminateProcess(GetCurrentProcess(), 128 + (UINT)luaL_checkinteger(L, 1));
  return 0;
}

/* crash() ends it with an access violation. */
static int crash(lua_State *L) {
  (void)L;
  RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
  return 0;
}

void open_processes(lua_State *L) {
  static const luaL_Reg functions[] = {{"kill", end_process}, {"crash", crash}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
