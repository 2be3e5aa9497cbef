/* scrypt for many passwords or labels on the host's cores. Nothing here calls Lua. */
#ifndef LCL_JOB_H
#define LCL_JOB_H

#include "platform/threads.h"

#include "modules/scrypt/hashes.h"
#include "romix.h"

#include <stdatomic.h>

/* What to compute. All that it points to must outlive the job. */
typedef struct {
  RomixCost cost; /* with ChaCha the items are Spacemesh's labels */
  uint64_t items, p;
  size_t length;                 /* of each result */
  const Span *passwords, *salts; /* of keys */
  const char *commitment;        /* of labels: 32 bytes */
  const char *indices;           /* of labels: 8 bytes each, little-endian */
  uint8_t *results;
} Task;

typedef struct Worker Worker;

typedef struct {
  Task task;
  Worker *workers;
  size_t worker_count, ways;
  long process;
  double began, ended;
  atomic_bool cancelled;

  pthread_mutex_t lock;
  pthread_cond_t has_changed;
  uint64_t claimed, absorbed; /* hashes, of which an item has p */
  Hmac last_pass;             /* of the item whose hashes are partly absorbed */
  size_t busy;                /* workers */
} Job;

/* Starts that many workers, or as many as the system allows, with tables for `ways` hashes each. A
 * single one works only within lcl_job_wait, unless it is to be `in_background`. Returns false if
 * there is no memory for any. A worker wipes and frees its memory when it runs out of work. */
bool lcl_job_start(Job *job, size_t workers, size_t ways, bool in_background);

/* Returns true once the results are there, or false after about that many seconds. */
bool lcl_job_wait(Job *job, double seconds);

bool lcl_job_has_thread(const Job *job);

/* Whether the workers stayed behind in the process that this one was forked from. */
bool lcl_job_is_orphan(const Job *job);

/* Ends the workers at their next pause. It is harmless on a job of zeroes, and a second time. */
void lcl_job_stop(Job *job);

#endif
