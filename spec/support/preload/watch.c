/* For LD_PRELOAD: looks into the memory that scrypt's module unmaps, and can refuse threads. The
 * same file is the Lua module spec.preload. */
#include <dlfcn.h>
#include <errno.h>
#include <lauxlib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static atomic_long unmapped_bytes, unwiped_bytes, threads_allowed = -1;

EXPORTED int munmap(void *addr, size_t len) {
  Dl_info caller;
  if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "scrypt/host.so")) {
    long unwiped = 0;
    for (size_t i = 0; i < len; i++)
      unwiped += ((const char *)addr)[i] != 0;
    unmapped_bytes += (long)len;
    unwiped_bytes += unwiped;
  }
  return (int)syscall(SYS_munmap, addr, len);
}

EXPORTED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                            void *(*start_routine)(void *), void *arg) {
  __typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
  if (threads_allowed == 0)
    return EAGAIN;
  threads_allowed--;
  return create(newthread, attr, start_routine, arg);
}

/* counts() returns the bytes unmapped since the last call, and how many of them were not zero. */
static int counts(lua_State *L) {
  lua_pushinteger(L, atomic_exchange(&unmapped_bytes, 0));
  lua_pushinteger(L, atomic_exchange(&unwiped_bytes, 0));
  return 2;
}

/* allow_threads(count) refuses those after so many more; with -1, none. */
static int allow_threads(lua_State *L) {
  threads_allowed = (long)luaL_checkinteger(L, 1);
  return 0;
}

EXPORTED int luaopen_spec_preload(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"counts", counts}, {"allow_threads", allow_threads}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
