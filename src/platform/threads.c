#include "platform/threads.h"

static struct timespec deadline_in(double seconds) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  long long nanoseconds = deadline.tv_nsec + (long long)(seconds > 0 ? seconds * 1e9 : 0);
  deadline.tv_sec += (time_t)(nanoseconds / 1000000000);
  deadline.tv_nsec = (long)(nanoseconds % 1000000000);
  return deadline;
}

void lcl_await_signal(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds) {
  struct timespec deadline = deadline_in(seconds);
  pthread_cond_timedwait(condition, lock, &deadline);
}

/* The thread frees it if its starter has left, and else the starter does. */
typedef struct {
  void *(*run)(void *);
  void *data;
  pthread_mutex_t lock;
  pthread_cond_t has_changed;
  bool has_ended, was_left;
} Errand;

static void destroy(Errand *errand) {
  pthread_cond_destroy(&errand->has_changed);
  pthread_mutex_destroy(&errand->lock);
  free(errand);
}

static void *run_errand(void *data) {
  Errand *errand = data;
  errand->run(errand->data);
  pthread_mutex_lock(&errand->lock);
  errand->has_ended = true;
  bool was_left = errand->was_left;
  pthread_cond_signal(&errand->has_changed);
  pthread_mutex_unlock(&errand->lock);
  if (was_left)
    destroy(errand);
  return NULL;
}

void lcl_run_detachable(void *(*run)(void *), void *data, double seconds) {
  Errand *errand = malloc(sizeof *errand);
  pthread_t thread;
  if (errand)
    *errand = (Errand){run, data, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};
  if (!errand || !lcl_start_thread(&thread, run_errand, errand)) {
    free(errand);
    run(data);
    return;
  }
  pthread_mutex_lock(&errand->lock);
  for (double deadline = lcl_now() + seconds; !errand->has_ended && lcl_now() < deadline;)
    lcl_await_signal(&errand->has_changed, &errand->lock, deadline - lcl_now());
  bool leaves = errand->was_left = !errand->has_ended;
  pthread_mutex_unlock(&errand->lock);
  if (leaves) {
    pthread_detach(thread);
    return;
  }
  pthread_join(thread, NULL);
  destroy(errand);
}
