#include "platform/threads.h"

#include <sched.h>
#include <signal.h>

bool lcl_start_thread(pthread_t *thread, void *(*run)(void *), void *data) {
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  bool started = pthread_create(thread, NULL, run, data) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return started;
}

void lcl_nap(double seconds) {
  time_t whole = (time_t)seconds;
  if (seconds > 0)
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
  else
    sched_yield();
}
