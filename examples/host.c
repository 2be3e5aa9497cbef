/* An application that hosts Lua, with lunacl linked in: no Lua or kernel file is read at run time.
 * It limits a script's memory, hands it a cl_mem, keeps its own loop turning while the script
 * waits for the device, and takes the result back as a cl_mem.
 *
 *   cc examples/host.c $(pkg-config --cflags --libs lunacl)
 */
#include "lunacl.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <time.h>

enum { COUNT = 4 };

static const char script[] = "local device, samples = ...\n"
                             "print(select(2, pcall(device.set_limit, device, '1GiB')))\n"
                             "local result = samples * samples + 1\n"
                             "device:event():await() -- yields to the host\n"
                             "return result\n";

static void check(lua_State *L, cl_int status) {
  if (status != CL_SUCCESS)
    luaL_error(L, "OpenCL error %d", (int)status);
}

static void push_device(lua_State *L) {
  if (luaL_dostring(L, "return require('lunacl').device()"))
    lua_error(L);
}

static void push_samples(lua_State *L, int device) {
  float samples[COUNT] = {1, 2, 3, 4};
  cl_int status = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(lunacl_context(L, device), CL_MEM_COPY_HOST_PTR, sizeof samples,
                                 samples, &status);
  check(L, status);
  lunacl_push_buffer(L, device, memory, "float32", 1, (size_t[]){COUNT});
  clReleaseMemObject(memory);
}

/* Takes the script's two arguments off the stack, and pushes its result. */
static void run_script(lua_State *L) {
  lua_State *coroutine = lua_newthread(L);
  lua_insert(L, -3);
  int status = luaL_loadbuffer(coroutine, script, sizeof script - 1, "=script"), results = 0;
  if (status == LUA_OK) {
    lua_xmove(L, coroutine, 2);
    for (int arguments = 2; (status = lua_resume(coroutine, L, arguments, &results)) == LUA_YIELD;
         arguments = 0) {
      lua_pop(coroutine, results);
      nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL); /* a frame of the host's own work */
    }
  }
  lua_xmove(coroutine, L, 1);
  if (status != LUA_OK)
    lua_error(L);
}

static int run(lua_State *L) {
  luaL_openlibs(L);
  lunacl_preload(L);
  lunacl_set_memory_limit(L, 64 << 20);

  push_device(L);
  lua_pushvalue(L, 1);
  push_samples(L, 1);
  run_script(L);

  float result[COUNT];
  cl_command_queue queue = lunacl_queue(L, 1);
  cl_mem memory = lunacl_retain_memory(L, -1, NULL);
  cl_int status =
      clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL);
  clReleaseMemObject(memory);
  check(L, status);
  printf("result: %g %g %g %g\n", result[0], result[1], result[2], result[3]);
  return 0;
}

int main(void) {
  lua_State *L = luaL_newstate();
  if (!L)
    return 1;
  lua_pushcfunction(L, run);
  int status = lua_pcall(L, 0, 0, 0);
  if (status != LUA_OK)
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return status != LUA_OK;
}
