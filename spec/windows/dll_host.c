/* A host that links to core.dll, and calls each function that it exports. */
#include "lunacl.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

static int run(lua_State *L) {
  luaL_openlibs(L);
  lunacl_set_memory_limit(L, 1 << 20);
  luaL_requiref(L, "lunacl.core", luaopen_lunacl_core, 0);
  if (luaL_dostring(L, "dev = require('lunacl').device() return dev"))
    return lua_error(L);
  cl_mem memory =
      clCreateBuffer(lunacl_context(L, -1), CL_MEM_COPY_HOST_PTR, sizeof(int), &(int){20}, NULL);
  cl_command_queue queue = lunacl_queue(L, -1);
  lunacl_push_buffer(L, -1, memory, "int32", 1, &(size_t){1});
  clReleaseMemObject(memory);
  lua_setglobal(L, "x");
  if (luaL_dostring(L, "return dev:memory().limit, x:read { into = dev:host('int32', 1) }, x + 1"))
    return lua_error(L);
  int sum = 0;
  memory = lunacl_retain_memory(L, -1, NULL);
  clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL);
  clReleaseMemObject(memory);
  printf("%d %d %d", (int)lua_tointeger(L, -3), *(int *)lunacl_host_memory(L, -2, NULL), sum);
  return 0;
}

int main(void) {
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, run);
  int status = lua_pcall(L, 0, 0, 0);
  if (status != LUA_OK)
    fputs(lua_tostring(L, -1), stderr);
  lua_close(L);
  return status;
}
