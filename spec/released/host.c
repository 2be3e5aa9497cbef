/* A host written against afec316's lunacl.h. It fails to compile if a prototype changes. */
#include <lunacl.h>

#include <lauxlib.h>
#include <lualib.h>

static const struct {
  void (*preload)(lua_State *);
  void (*set_memory_limit)(lua_State *, size_t);
  cl_context (*context)(lua_State *, int);
  cl_command_queue (*queue)(lua_State *, int);
  void (*push_buffer)(lua_State *, int, cl_mem, const char *, int, const size_t *);
  cl_mem (*retain_memory)(lua_State *, int, size_t *);
  int (*open_core)(lua_State *);
} released = {lunacl_preload,     lunacl_set_memory_limit, lunacl_context,     lunacl_queue,
              lunacl_push_buffer, lunacl_retain_memory,    luaopen_lunacl_core};

/* as_int32(device, buffer) is a second buffer over the same memory. */
static int as_int32(lua_State *L) {
  size_t bytes = 0;
  cl_mem memory = released.retain_memory(L, 2, &bytes);
  size_t count = bytes / sizeof(cl_int);
  released.push_buffer(L, 1, memory, "int32", 1, &count);
  clReleaseMemObject(memory);
  return released.context(L, 1) && clFinish(released.queue(L, 1)) == CL_SUCCESS;
}

int main(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  released.preload(L);
  released.set_memory_limit(L, (size_t)1 << 20);
  lua_register(L, "as_int32", as_int32);
  int failed = luaL_dostring(L, "local dev = require('lunacl').device()\n"
                                "local x = as_int32(dev, dev:array({8, 0, 0, 0}, 'uint8'))\n"
                                "print(dev:memory().limit, x[1])");
  if (failed)
    puts(lua_tostring(L, -1));
  lua_close(L);
  return failed;
}
