/* bench.sodium: libsodium's scrypt on several cores. */
#include <lauxlib.h>
#include <lua.h>
#include <pthread.h>
#include <sodium.h>

enum { MOST_THREADS = 256 };

typedef struct {
  pthread_t thread;
  uint64_t n;
  lua_Integer count;
  uint32_t r;
  int status;
  uint8_t key[64];
} Worker;

static void *work(void *data) {
  Worker *worker = data;
  for (lua_Integer i = 0; i < worker->count; i++)
    worker->status |= crypto_pwhash_scryptsalsa208sha256_ll(
        (const uint8_t *)"password", 8, (const uint8_t *)"salt", 4, worker->n, worker->r, 1,
        worker->key, sizeof worker->key);
  return NULL;
}

/* derive(n, r, threads, count) has each thread hash "password" and "salt" that often. Returns the
 * key. */
static int derive(lua_State *L) {
  Worker task = {.n = (uint64_t)luaL_checkinteger(L, 1),
                 .r = (uint32_t)luaL_checkinteger(L, 2),
                 .count = luaL_checkinteger(L, 4)};
  Worker workers[MOST_THREADS] = {0};
  lua_Integer threads = luaL_checkinteger(L, 3), started = 0;
  luaL_argcheck(L, threads >= 1 && threads <= MOST_THREADS, 3, "out of range");
  for (; started < threads; started++) {
    workers[started] = task;
    if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
      break;
  }
  int status = started < threads;
  for (lua_Integer i = 0; i < started; i++) {
    pthread_join(workers[i].thread, NULL);
    status |= workers[i].status;
  }
  if (status != 0)
    return luaL_error(L, "libsodium's scrypt failed");
  lua_pushlstring(L, (const char *)workers[0].key, sizeof workers[0].key);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_bench_sodium(lua_State *L) {
  if (sodium_init() < 0)
    return luaL_error(L, "libsodium does not start");
  lua_pushcfunction(L, derive);
  return 1;
}
