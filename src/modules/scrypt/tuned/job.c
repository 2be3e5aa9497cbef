#include "job.h"

#include "base/wipe.h"
#include "platform/host_memory.h"
#include "platform/process.h"

#include <math.h>

/* The cores of each way between two looks at `cancelled`: a few milliseconds. */
enum { SLICE_CORES = 1 << 14 };

struct Worker {
  Job *job;
  pthread_t thread;
  bool has_thread;
  Romix romix;    /* with no ways between two claims, and no memory once it has retired */
  uint64_t first; /* of the hashes that it has claimed */
};

static void start_hmac(Hmac *hmac, const Task *task, uint64_t item) {
  if (!task->cost.is_chacha) {
    Digest sha256 = lcl_sha256();
    lcl_hmac_start(hmac, &sha256, task->passwords[item]);
    return;
  }
  char password[72] = {0};
  memcpy(password, task->commitment, 32);
  memcpy(password + 32, task->indices + 8 * item, 8);
  Digest keccak = lcl_keccak512();
  lcl_hmac_start(hmac, &keccak, (Span){password, sizeof password});
}

/* Each hash makes its own part of PBKDF2's first pass, so memory does not grow with p. */
static void expand(Worker *worker, size_t count) {
  const Task *task = &worker->job->task;
  const size_t bytes = 128 * task->cost.r;
  Hmac hmac;
  for (size_t way = 0; way < count; way++) {
    uint64_t item = (worker->first + way) / task->p, part = (worker->first + way) % task->p;
    if (way == 0 || part == 0) {
      start_hmac(&hmac, task, item);
      if (task->salts)
        lcl_digest_add(&hmac.inner, task->salts[item].bytes, task->salts[item].length);
    }
    lcl_pbkdf2_blocks(&hmac, (uint32_t)(part * bytes / hmac.inner.output_size + 1),
                      lcl_romix_bytes(&worker->romix, way), bytes);
  }
  lcl_romix_begin(&worker->romix, count);
}

static bool claim(Worker *worker) {
  Job *job = worker->job;
  pthread_mutex_lock(&job->lock);
  uint64_t left = job->task.items * job->task.p - job->claimed;
  size_t count = left < job->ways ? (size_t)left : job->ways;
  worker->first = job->claimed;
  job->claimed += count;
  pthread_mutex_unlock(&job->lock);
  if (count > 0)
    expand(worker, count);
  return count > 0;
}

static void absorb(const Worker *worker, Hmac *hmac) {
  const Task *task = &worker->job->task;
  for (size_t way = 0; way < worker->romix.ways; way++) {
    uint64_t item = (worker->first + way) / task->p, part = (worker->first + way) % task->p;
    if (part == 0)
      start_hmac(hmac, task, item);
    lcl_digest_add(&hmac->inner, lcl_romix_bytes(&worker->romix, way), 128 * task->cost.r);
    if (part == task->p - 1)
      lcl_pbkdf2_blocks(hmac, 1, task->results + item * task->length, task->length);
  }
}

/* The last pass takes an item's hashes in order. So where claims split items, workers take turns.
 */
static void deliver(const Worker *worker) {
  Job *job = worker->job;
  if (job->ways % job->task.p == 0) {
    Hmac hmac = {0};
    absorb(worker, &hmac);
    return;
  }
  pthread_mutex_lock(&job->lock);
  while (job->absorbed != worker->first && !job->cancelled)
    pthread_cond_wait(&job->has_changed, &job->lock);
  pthread_mutex_unlock(&job->lock);
  if (job->cancelled)
    return;
  absorb(worker, &job->last_pass);
  pthread_mutex_lock(&job->lock);
  job->absorbed += worker->romix.ways;
  pthread_cond_broadcast(&job->has_changed);
  pthread_mutex_unlock(&job->lock);
}

static char *memory_of(const Romix *romix, size_t way) {
  return (char *)romix->memory + way * lcl_romix_way_bytes(&romix->cost);
}

/* For the entries that the next steps are the first to write. */
static void populate(const Romix *romix, uint64_t steps) {
  const size_t touched = lcl_romix_touched_bytes(romix);
  const size_t bytes = lcl_min(lcl_romix_way_bytes(&romix->cost) - touched,
                               (size_t)(steps / romix->cost.gap) * 128 * romix->cost.r);
  for (size_t way = 0; bytes > 0 && way < romix->ways; way++)
    lcl_populate(memory_of(romix, way) + touched, bytes);
}

/* Works for a few milliseconds at most. Returns false if nothing is left to do. */
static __attribute__((noinline)) bool work_a_slice(Worker *worker) {
  const RomixCost *cost = &worker->romix.cost;
  if (worker->job->cancelled || (worker->romix.ways == 0 && !claim(worker)))
    return false;
  const uint64_t steps = SLICE_CORES / (2 * cost->r * cost->gap) + 1;
  populate(&worker->romix, steps);
  if (lcl_romix_advance(&worker->romix, steps)) {
    deliver(worker);
    worker->romix.ways = 0;
  }
  return true;
}

static void free_memory(Worker *worker) {
  const Job *job = worker->job;
  lcl_unmap(worker->romix.memory, job->ways * lcl_romix_way_bytes(&job->task.cost));
  worker->romix.memory = NULL;
}

static void retire(Worker *worker) {
  Job *job = worker->job;
  const Romix *romix = &worker->romix;
  bool has_secrets = romix->touched > 0 && !romix->cost.is_chacha;
  for (size_t way = 0; has_secrets && way < job->ways; way++)
    lcl_wipe(memory_of(romix, way), lcl_romix_touched_bytes(romix));
  free_memory(worker);
  pthread_mutex_lock(&job->lock);
  job->busy--;
  job->ended = lcl_now();
  pthread_cond_broadcast(&job->has_changed);
  pthread_mutex_unlock(&job->lock);
}

static void work_until(Worker *worker, double deadline) {
  bool has_more = work_a_slice(worker);
  while (has_more && lcl_now() < deadline)
    has_more = work_a_slice(worker);
  lcl_wipe_stack();
  if (!has_more)
    retire(worker);
}

static void *work_to_the_end(void *worker) {
  work_until(worker, HUGE_VAL);
  return NULL;
}

bool lcl_job_start(Job *job, size_t workers, size_t ways, bool in_background) {
  size_t bytes = ways * lcl_romix_way_bytes(&job->task.cost), count = 0;
  Worker *list = bytes ? calloc(workers, sizeof *list) : NULL;
  for (void *memory = NULL; list && count < workers && (memory = lcl_map_secret(bytes)); count++)
    list[count] = (Worker){.job = job, .romix = {.cost = job->task.cost, .memory = memory}};
  if (count == 0) {
    free(list);
    return false;
  }
  job->workers = list, job->worker_count = job->busy = count, job->ways = ways;
  job->process = lcl_process_id(), job->began = lcl_now();
  job->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  job->has_changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;

  /* If no thread starts, the first worker is left to lcl_job_wait. */
  bool wants_threads = in_background || count > 1;
  for (size_t i = 0; i < count; i++) {
    wants_threads = wants_threads && lcl_start_thread(&list[i].thread, work_to_the_end, &list[i]);
    list[i].has_thread = wants_threads;
    if (!wants_threads && i > 0)
      retire(&list[i]);
  }
  return true;
}

bool lcl_job_wait(Job *job, double seconds) {
  Worker *first = job->workers;
  const double deadline = lcl_now() + seconds;
  if (!first->has_thread && first->romix.memory)
    work_until(first, deadline);
  pthread_mutex_lock(&job->lock);
  while (job->busy > 0 && lcl_now() < deadline)
    lcl_await_signal(&job->has_changed, &job->lock, deadline - lcl_now());
  bool is_done = job->busy == 0;
  pthread_mutex_unlock(&job->lock);
  return is_done;
}

bool lcl_job_has_thread(const Job *job) {
  return job->workers[0].has_thread;
}

bool lcl_job_is_orphan(const Job *job) {
  return job->workers && job->process != lcl_process_id();
}

void lcl_job_stop(Job *job) {
  if (!job->workers)
    return;
  /* An orphan's lock may be held for ever, and its tables were left out of the fork. */
  if (!lcl_job_is_orphan(job)) {
    pthread_mutex_lock(&job->lock);
    job->cancelled = true;
    pthread_cond_broadcast(&job->has_changed);
    pthread_mutex_unlock(&job->lock);
    for (Worker *worker = job->workers; worker < job->workers + job->worker_count; worker++) {
      if (worker->has_thread)
        pthread_join(worker->thread, NULL);
      else if (worker->romix.memory)
        retire(worker);
    }
    pthread_cond_destroy(&job->has_changed);
    pthread_mutex_destroy(&job->lock);
  }
  lcl_wipe(&job->last_pass, sizeof job->last_pass);
  free(job->workers);
  job->workers = NULL;
}
