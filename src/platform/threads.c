#include "platform/threads.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

bool lcl_start_thread(pthread_t *thread, void *(*run)(void *), void *data) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  bool started = pthread_create(thread, NULL, run, data) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return started;
}

static struct timespec deadline_in(double seconds) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  long long nanoseconds = deadline.tv_nsec + (long long)(seconds > 0 ? seconds * 1e9 : 0);
  deadline.tv_sec += (time_t)(nanoseconds / 1000000000);
  deadline.tv_nsec = (long)(nanoseconds % 1000000000);
  return deadline;
}

void lcl_run_detachable(void *(*run)(void *), void *data, double seconds) {
  pthread_t thread;
  if (!lcl_start_thread(&thread, run, data)) {
    run(data);
    return;
  }
  struct timespec deadline = deadline_in(seconds);
  if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
    pthread_detach(thread);
}

void lcl_await_signal(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds) {
  struct timespec deadline = deadline_in(seconds);
  pthread_cond_timedwait(condition, lock, &deadline);
}

int lcl_core_count(void) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0)
    return CPU_COUNT(&cores);
  long online = sysconf(_SC_NPROCESSORS_ONLN); /* on a machine too large for that set */
  return online > 0 ? (int)online : 1;
}

void lcl_nap(double seconds) {
  if (seconds > 0)
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
  else
    sched_yield();
}
