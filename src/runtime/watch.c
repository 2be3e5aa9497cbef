#include "runtime/watch.h"

#include "platform/opencl.h"

/* Longer than lunacl's own launches, as a blocking wait may hold a core. */
static const double long_seconds = 0.5;

static void *block(void *data) {
  Watch *watch = data;
  atomic_store(&watch->status, lcl_api.clWaitForEvents(1, &watch->event));
  return NULL;
}

void lcl_watch(Watch *watch, cl_event event) {
  double now = lcl_now();
  if (event != watch->event) {
    lcl_watch_end(watch);
    watch->event = event;
    watch->since = now;
  } else if (!watch->has_thread && now - watch->since >= long_seconds) {
    watch->has_thread = lcl_start_thread(&watch->thread, block, watch);
    watch->since = now; /* for another try, if none can start */
  }
}

void lcl_watch_end(Watch *watch) {
  if (watch->has_thread) {
    pthread_join(watch->thread, NULL);
    atomic_store(&watch->status, CL_SUCCESS);
  }
  watch->has_thread = false;
  watch->event = NULL;
}
