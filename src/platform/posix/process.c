#include "platform/process.h"

#include "platform/threads.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/random.h>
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

const char *lcl_getenv(const char *name, char *value) {
  const char *found = getenv(name);
  return found && snprintf(value, LCL_PATH_SIZE, "%s", found) < LCL_PATH_SIZE ? value : NULL;
}

bool lcl_unicode_argument(int from_end, char *word) {
  (void)from_end, (void)word;
  return false;
}

bool lcl_random_bytes(char *bytes, size_t count) {
  enum { MOST_AT_ONCE = 256 };
  for (size_t done = 0; done < count; done += MOST_AT_ONCE)
    if (getentropy(bytes + done, lcl_min(count - done, MOST_AT_ONCE)) != 0)
      return false;
  return true;
}

bool lcl_terminal_size(bool of_errors, int *columns, int *rows) {
  int descriptor = of_errors ? STDERR_FILENO : STDOUT_FILENO;
  struct winsize size = {0};
  if (!isatty(descriptor))
    return false;
  bool known = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0;
  *columns = known ? size.ws_col : 80, *rows = known ? size.ws_row : 24;
  return true;
}

void lcl_run_abruptly(void (*work)(void *data), void *data) {
  struct sigaction previous;
  sigaction(SIGINT, NULL, &previous);
  if (previous.sa_handler != SIG_IGN)
    signal(SIGINT, SIG_DFL);
  work(data);
  sigaction(SIGINT, &previous, NULL);
}
