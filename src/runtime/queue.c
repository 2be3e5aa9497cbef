#include "runtime/queue.h"

#include "base/error.h"

/* Where faults are sticky, one command in this many has an event. */
enum { CHECKPOINT_INTERVAL = 128 };

/* The status that Intel's runtime gives a command that hung. */
enum { ABORTED_FOR_HANG = -777 };

/* A transfer or a fill below this is too short to be worth a flush of its own. */
static const size_t least_flushed = 64 * LCL_KIB;

static size_t slot(Ticket ticket) {
  return ticket % QUEUE_DEPTH;
}

cl_event *lcl_queue_next_event(Queue *queue, bool awaited) {
  Ticket ticket = queue->issued + 1;
  Command *command = &queue->commands[slot(ticket)];
  command->event = command->beside = NULL;
  bool wanted =
      awaited || !queue->sticky_faults || queue->profile || ticket % CHECKPOINT_INTERVAL == 0;
  return wanted ? &command->event : NULL;
}

/* Intel's runtime drops the commands of a flush that fails, so that is never tried again. */
static void flush(Queue *queue) {
  queue->flushed = queue->issued;
  lcl_queue_check(queue, "clFlush", lcl_api.clFlush(queue->handle));
}

Ticket lcl_queue_record(Queue *queue, const char *name, bool is_kernel, size_t bytes) {
  /* First, so that this command cannot be retired before its caller has taken its event. */
  if ((queue->issued + 1) % CHECKPOINT_INTERVAL == 0)
    lcl_queue_poll(queue, queue->issued);
  Command *command = &queue->commands[slot(++queue->issued)];
  size_t length = strnlen(name, sizeof command->name - 1);
  memcpy(command->name, name, length);
  command->name[length] = '\0';
  command->is_kernel = is_kernel;
  command->unprofiled = false;
  command->bytes = bytes;
  if (is_kernel)
    queue->last_kernel = queue->issued;
  /* Some drivers hold commands until a flush, and the device would idle while the host works. */
  if (!queue->is_prompt && (is_kernel || bytes >= least_flushed))
    flush(queue);
  return queue->issued;
}

cl_int lcl_queue_join(Queue *queue, cl_event transfer, const char *name) {
  cl_int status = lcl_api.clFlush(queue->side);
  if (status == CL_SUCCESS)
    status = lcl_api.clEnqueueBarrierWithWaitList(queue->handle, 1, &transfer,
                                                  lcl_queue_next_event(queue, true));
  if (status != CL_SUCCESS) {
    lcl_queue_check(queue, "clWaitForEvents", lcl_api.clWaitForEvents(1, &transfer));
    lcl_api.clReleaseEvent(transfer);
    return status;
  }
  queue->commands[slot(queue->issued + 1)].beside = transfer;
  lcl_queue_record(queue, name, false, 0);
  return CL_SUCCESS;
}

cl_event lcl_queue_event(const Queue *queue, Ticket ticket) {
  return queue->commands[slot(ticket)].event;
}

/* The first ticket from `ticket` on that has an event, or 0. */
static Ticket next_with_event(const Queue *queue, Ticket ticket) {
  for (; ticket <= queue->issued; ticket++)
    if (lcl_queue_event(queue, ticket))
      return ticket;
  return 0;
}

static void retire(Queue *queue, Ticket last) {
  lcl_watch_end(&queue->watch);
  while (queue->retired < last) {
    const Command *command = &queue->commands[slot(++queue->retired)];
    if (command->event && queue->profile && !command->unprofiled)
      lcl_profile_add(queue->profile, command->name, command->is_kernel, command->bytes,
                      command->event);
    if (command->event)
      lcl_api.clReleaseEvent(command->event);
    if (command->beside)
      lcl_api.clReleaseEvent(command->beside);
  }
}

void lcl_queue_submit(Queue *queue, Ticket ticket) {
  if (ticket <= queue->retired || lcl_queue_failed(queue))
    return;
  if (!next_with_event(queue, ticket)) {
    cl_event marker = NULL;
    if (lcl_api.clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &marker) != CL_SUCCESS) {
      /* The driver is short of memory or dead. clFinish needs no memory, and tells which. */
      if (lcl_queue_check(queue, "clFinish", lcl_api.clFinish(queue->handle)))
        retire(queue, queue->issued);
      return;
    }
    queue->commands[slot(queue->issued)].event = marker;
  }
  flush(queue);
}

static bool has_succeeded(Queue *queue, cl_event event) {
  /* Read first: once that wait has failed, the event's own status tells more. */
  cl_int watched = atomic_load(&queue->watch.status), progress = CL_QUEUED;
  cl_int status = lcl_api.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress,
                                         &progress, NULL);
  if (!lcl_queue_check(queue, "clGetEventInfo", status))
    return false;
  if (progress > CL_COMPLETE && !lcl_queue_check(queue, "clWaitForEvents", watched))
    return false;
  if (progress > CL_COMPLETE && !queue->is_prompt && queue->retired < queue->flushed)
    lcl_watch(&queue->watch, event);
  else if (progress == ABORTED_FOR_HANG)
    lcl_queue_fail(queue, "a command hung, and the driver ended it");
  else if (progress < 0)
    lcl_queue_fail(queue,
                   lcl_phrase("a command failed with %s", lcl_show_status(progress).chars).chars);
  /* Only a wait makes a command's writes visible to the host. This one returns at once. */
  return progress == CL_COMPLETE &&
         lcl_queue_check(queue, "clWaitForEvents", lcl_api.clWaitForEvents(1, &event));
}

bool lcl_queue_poll(Queue *queue, Ticket ticket) {
  while (queue->retired < ticket && !lcl_queue_failed(queue)) {
    Ticket next = next_with_event(queue, queue->retired + 1);
    const Command *command = &queue->commands[slot(next)];
    if (!next || (command->beside && !has_succeeded(queue, command->beside)) ||
        !has_succeeded(queue, command->event))
      break;
    retire(queue, next);
  }
  return ticket <= queue->retired;
}

/* A driver's own waits spin, cannot time out and cannot be interrupted, so the core polls: at
 * full speed at first, then with naps that stay a small part of the time already spent. */
static const double spin_seconds = 1e-3, nap_share = 1.0 / 64, shortest_nap = 50e-6,
                    longest_nap = 2e-3;

void lcl_nap_between_polls(double waited) {
  double seconds = waited * nap_share < longest_nap ? waited * nap_share : longest_nap;
  lcl_nap(waited < spin_seconds ? 0 : seconds > shortest_nap ? seconds : shortest_nap);
}

bool lcl_queue_ends_within(Queue *queue, Ticket ticket, double seconds) {
  lcl_queue_submit(queue, ticket);
  for (double start = lcl_now(); !lcl_queue_poll(queue, ticket);) {
    double waited = lcl_now() - start;
    if (lcl_queue_failed(queue) || waited > seconds)
      return false;
    lcl_nap_between_polls(waited);
  }
  return true;
}

void lcl_queue_describe(const Queue *queue, Text *text) {
  enum { MOST_NAMES = 8 };
  const char *names[MOST_NAMES];
  size_t launches[MOST_NAMES] = {0}, distinct = 0, others = 0;
  for (Ticket ticket = queue->retired + 1; ticket <= queue->issued; ticket++) {
    const Command *command = &queue->commands[slot(ticket)];
    if (!command->is_kernel)
      continue;
    size_t i = 0;
    while (i < distinct && strcmp(names[i], command->name) != 0)
      i++;
    if (i == MOST_NAMES) {
      others++;
      continue;
    }
    names[i] = command->name;
    launches[i]++;
    distinct = lcl_max(distinct, i + 1);
  }

  lcl_text_add(text, "kernels in flight: %s", distinct ? "" : "none");
  for (size_t i = 0; i < distinct; i++) {
    lcl_text_add(text, "%s%s", i ? ", " : "", names[i]);
    if (launches[i] > 1)
      lcl_text_add(text, " (%zu times)", launches[i]);
  }
  if (others)
    lcl_text_add(text, " and %zu more", others);
}

void lcl_queue_fail(Queue *queue, const char *cause) {
  if (lcl_queue_failed(queue))
    return;
  lcl_text_add(&queue->failure, "%s; ", cause);
  lcl_queue_describe(queue, &queue->failure);
}

bool lcl_queue_check(Queue *queue, const char *call, cl_int status) {
  if (status == CL_SUCCESS)
    return true;
  Text cause = {0};
  lcl_text_add(&cause, "%s returned %s", call, lcl_show_status(status).chars);
  lcl_queue_fail(queue, cause.chars);
  return false;
}

void lcl_queue_unmap(Queue *queue, cl_mem memory, void *address) {
  cl_command_queue handle = queue->handle;
  if (lcl_api.clEnqueueUnmapMemObject(handle, memory, address, 0, NULL, NULL) != CL_SUCCESS &&
      lcl_queue_check(queue, "clFinish", lcl_api.clFinish(handle)))
    lcl_queue_check(queue, "clEnqueueUnmapMemObject",
                    lcl_api.clEnqueueUnmapMemObject(handle, memory, address, 0, NULL, NULL));
}

void lcl_queue_abandon(Queue *queue) {
  if (queue->retired < queue->issued && lcl_api.clFinish(queue->handle) != CL_SUCCESS) {
    for (Ticket ticket = queue->retired; (ticket = next_with_event(queue, ticket + 1));)
      lcl_api.clWaitForEvents(1, &queue->commands[slot(ticket)].event);
  }
  if (queue->side)
    lcl_api.clFinish(queue->side);
  retire(queue, queue->issued);
  free(queue->profile);
}
