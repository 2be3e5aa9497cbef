#include "platform/process.h"

#include "platform/threads.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_once_t first_use = PTHREAD_ONCE_INIT;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool forked, has_loaded;

static void note_fork(void) {
  atomic_store(&forked, true);
}

/* lua_close unloads C modules. This one must stay: the OpenCL loader would go with it, under
 * the feet of the drivers' threads. In a statically linked host there is nothing to pin. */
static void pin_module(void) {
  Dl_info module;
  if (dladdr(&forked, &module) && module.dli_fname)
    dlopen(module.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

static void prepare_process(void) {
  atomic_store(&has_loaded, true);
  pin_module();
  pthread_atfork(NULL, NULL, note_fork);
}

void lcl_process_load_drivers(void (*load)(void *data), void *data) {
  enum { STANDARD_SIGNALS = 32 };
  struct sigaction handlers[STANDARD_SIGNALS];
  bool saved[STANDARD_SIGNALS];

  pthread_once(&first_use, prepare_process);
  pthread_mutex_lock(&loading);
  /* SIGFPE stays with the driver: PoCL needs it to make a kernel's division by zero harmless. */
  for (int number = 1; number < STANDARD_SIGNALS; number++)
    saved[number] = number != SIGFPE && sigaction(number, NULL, &handlers[number]) == 0;
  load(data);
  for (int number = 1; number < STANDARD_SIGNALS; number++) {
    struct sigaction now;
    if (saved[number] && sigaction(number, NULL, &now) == 0 &&
        now.sa_handler != handlers[number].sa_handler)
      sigaction(number, &handlers[number], NULL);
  }
  pthread_mutex_unlock(&loading);
}

static void *return_at_once(void *data) {
  return data;
}

bool lcl_process_can_load_drivers(void) {
  pthread_t thread;
  return atomic_load(&has_loaded) ||
         (lcl_start_thread(&thread, return_at_once, NULL) && pthread_join(thread, NULL) == 0);
}

bool lcl_process_forked(void) {
  return atomic_load_explicit(&forked, memory_order_relaxed);
}

long lcl_process_id(void) {
  return getpid();
}

const char *lcl_real_path(const char *path, char *real) {
  return realpath(path, real);
}
