/* Intel's GPU runtime notices a hang only in a blocking wait: asked about the command, it says
 * "submitted" for ever. So when a command takes long, a thread makes that wait beside the polls. */
#ifndef LCL_WATCH_H
#define LCL_WATCH_H

#include "platform/threads.h"

#include <stdatomic.h>

typedef struct {
  cl_event event; /* that was last seen pending, or NULL */
  double since;
  bool has_thread;
  pthread_t thread;
  atomic_int status; /* of the thread's wait, which is success until that fails */
} Watch;

/* Notes that `event` is still pending, and that any watched before it has ended. The event must
 * outlive the watch. */
void lcl_watch(Watch *watch, cl_event event);

/* For when the event has ended. No thread is left. */
void lcl_watch_end(Watch *watch);

#endif
