/* Blocks of device memory: the live ones, the cache of freed ones, and the byte counts.
 *
 * A freed block always enters the cache, and leaves it for the driver only after its last command
 * has ended. So `used + cached` is all that the driver holds, and SVM outlives its kernels. */
#ifndef LCL_POOL_H
#define LCL_POOL_H

#include "base/error.h"
#include "base/layout.h"
#include "base/list.h"
#include "runtime/device.h"
#include "runtime/queue.h"

typedef struct {
  Link link;     /* in the pool's `live` or `cache` */
  Link bucket;   /* among the cached blocks that hash alike */
  cl_mem memory; /* NULL if there are no bytes */
  cl_mem whole;  /* `memory`, or its parent if the host application gave a sub-buffer */
  size_t start;  /* of `memory` in `whole` */
  char *svm;     /* instead of `memory` */
  size_t bytes;
  Ticket last_use;
  Ticket last_in_order; /* its last use but for those on the side queue */
  bool shared;          /* the host application knows `memory` too, so it is never recycled */
  bool unmappable;      /* the host application made it so */
  bool scratch;         /* for lunacl's own tests: outside the limit, the counts and the profile */
  Layout layout;
  Origin origin;
} Block;

enum { POOL_BUCKETS = 64 };

typedef struct {
  Device *device; /* NULL once the context is being closed */
  cl_context context;
  Queue *queue;
  Link live;
  Link cache; /* from the longest freed */
  Link buckets[POOL_BUCKETS];
  size_t used, cached, cached_blocks;
  size_t started_reads; /* whose results are unclaimed */
  bool holds_all;       /* while a collection runs for an allocation, which may reuse any block */
} Pool;

void lcl_pool_init(Pool *pool, Device *device, cl_context context, Queue *queue);
void lcl_pool_destroy(Pool *pool);

/* A cached block of exactly that size, or NULL. It stays cached until lcl_pool_use. */
Block *lcl_pool_find(Pool *pool, size_t bytes, bool svm);

static inline bool lcl_pool_fits(const Pool *pool, size_t bytes, size_t limit) {
  return bytes <= limit && pool->used <= limit - bytes;
}

/* Evicts until `bytes` more fit under `limit`. Returns a status for a try. */
cl_int lcl_pool_make_room(Pool *pool, size_t bytes, size_t limit);

/* A block that the pool does not count yet, and the driver may not have committed. */
Block *lcl_block_create(Pool *pool, size_t bytes, bool svm, cl_int *status);

/* The same around memory that exists. Returns NULL if the host is out of memory. */
Block *lcl_block_wrap(cl_mem memory, size_t bytes);

/* Notes that the command just recorded uses the block. */
static inline void lcl_block_touch(Queue *queue, Block *block, Ticket ticket) {
  queue->commands[ticket % QUEUE_DEPTH].unprofiled |= block->scratch;
  block->last_use = block->last_in_order = ticket;
}

void lcl_block_destroy(Pool *pool, Block *block);

/* Makes a new or a cached block live. */
void lcl_pool_use(Pool *pool, Block *block);

/* Moves a live block to the cache. Never blocks and never raises. */
void lcl_pool_recycle(Pool *pool, Block *block);

/* Counts bytes as used, or no longer. */
void lcl_pool_charge(Pool *pool, size_t bytes);
void lcl_pool_refund(Pool *pool, size_t bytes);

/* Releases idle cached blocks, oldest first, until at most `keep` bytes are cached. Returns the
 * oldest that stays, if any does. */
Block *lcl_pool_evict(Pool *pool, size_t keep);

/* Evicts down to the size that the cache may keep. */
void lcl_pool_shed(Pool *pool);

#endif
