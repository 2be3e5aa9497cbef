/* A device's in-order command queue, and the record of what is in flight on it.
 *
 * Commands are numbered from 1 by ticket. A ticket is retired once its command and all before it
 * are known to have succeeded. The first failure is kept, and ends the queue's life. */
#ifndef LCL_QUEUE_H
#define LCL_QUEUE_H

#include "base/text.h"
#include "runtime/profile.h"
#include "runtime/status.h"
#include "runtime/watch.h"

typedef uint64_t Ticket;

enum { QUEUE_DEPTH = 2048 };

typedef struct {
  cl_event event;  /* NULL if a later command's event speaks for this one too */
  cl_event beside; /* of the transfer on the side queue that this command waits for, if any */
  size_t bytes;    /* that it moves */
  bool is_kernel, unprofiled;
  char name[COMMAND_NAME_SIZE];
} Command;

typedef struct {
  cl_command_queue handle;
  cl_command_queue side; /* on a card, for transfers that run beside kernels; else NULL */
  Profile *profile;      /* while every command is being timed; else NULL */
  bool sticky_faults;    /* a fault fails every later command, so few of them need events */
  bool is_prompt;        /* commands start with no flush, and polls see every fault */
  Ticket issued, flushed, retired, last_kernel;
  Watch watch;    /* on the oldest command */
  Ticket awaited; /* see lcl_busy */
  Text failure;   /* empty while the device works */
  Command commands[QUEUE_DEPTH];
} Queue;

static inline bool lcl_queue_failed(const Queue *queue) {
  return queue->failure.length > 0;
}

static inline bool lcl_queue_full(const Queue *queue) {
  return queue->issued - queue->retired == QUEUE_DEPTH;
}

/* What a try returns when it can go on only after `ticket` is retired. */
static inline cl_int lcl_busy(Queue *queue, Ticket ticket) {
  queue->awaited = ticket;
  return LCL_BUSY;
}

/* The event argument for the next enqueue on a queue that is not full. It is never NULL if the
 * command will be `awaited`. */
cl_event *lcl_queue_next_event(Queue *queue, bool awaited);

/* Records that enqueue, once it has succeeded, and starts it if it may take a while. */
Ticket lcl_queue_record(Queue *queue, const char *name, bool is_kernel, size_t bytes);

/* Records a barrier that waits for `transfer`, an event of the side queue, and takes it over. If
 * that fails, the transfer has ended when this returns. */
cl_int lcl_queue_join(Queue *queue, cl_event transfer, const char *name);

/* The event of a command that has not been retired. The queue owns it. */
cl_event lcl_queue_event(const Queue *queue, Ticket ticket);

/* Makes sure that the commands up to `ticket` will run, and that polling will see them end. */
void lcl_queue_submit(Queue *queue, Ticket ticket);

/* Retires what has ended, without blocking. Returns whether `ticket` is retired. */
bool lcl_queue_poll(Queue *queue, Ticket ticket);

/* Sleeps a little, after polling for `waited` seconds. */
void lcl_nap_between_polls(double waited);

/* Submits `ticket`, and polls for at most `seconds`. It is for a try, where nothing may raise. */
bool lcl_queue_ends_within(Queue *queue, Ticket ticket, double seconds);

/* Keeps `cause` and the kernels in flight as the queue's failure, unless it has one. */
void lcl_queue_fail(Queue *queue, const char *cause);

/* Fails the queue unless `status`, which `call` returned, is success. Returns whether it is. */
bool lcl_queue_check(Queue *queue, const char *call, cl_int status);

/* Queues the end of a mapping, with no ticket. If that cannot be done, the queue has failed. */
void lcl_queue_unmap(Queue *queue, cl_mem memory, void *address);

/* Adds "kernels in flight: a, b (3 times)". */
void lcl_queue_describe(const Queue *queue, Text *text);

/* Blocks until the driver has no more use for any memory, then releases the events. */
void lcl_queue_abandon(Queue *queue);

#endif
