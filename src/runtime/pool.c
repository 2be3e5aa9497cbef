#include "runtime/pool.h"

enum { MOST_CACHED_BLOCKS = 4096 };

void lcl_pool_init(Pool *pool, Device *device, cl_context context, Queue *queue) {
  *pool = (Pool){.device = device, .context = context, .queue = queue};
  lcl_list_init(&pool->live);
  lcl_list_init(&pool->cache);
  for (size_t i = 0; i < POOL_BUCKETS; i++)
    lcl_list_init(&pool->buckets[i]);
}

static Link *bucket_for(Pool *pool, size_t bytes) {
  return &pool->buckets[((uint64_t)bytes * 0x9E3779B97F4A7C15U >> 32) % POOL_BUCKETS];
}

Block *lcl_block_wrap(cl_mem memory, size_t bytes) {
  Block *block = calloc(1, sizeof *block);
  if (!block)
    return NULL;
  lcl_list_init(&block->link);
  lcl_list_init(&block->bucket);
  block->memory = block->whole = memory;
  block->bytes = bytes;
  return block;
}

Block *lcl_block_create(Pool *pool, size_t bytes, bool svm, cl_int *status) {
  Block *block = lcl_block_wrap(NULL, bytes);
  if (!block) {
    *status = CL_OUT_OF_HOST_MEMORY;
    return NULL;
  }
  if (svm) {
    block->svm = clSVMAlloc(pool->context, CL_MEM_READ_WRITE, bytes, 0);
    *status = block->svm ? CL_SUCCESS : LCL_NO_SVM_LEFT;
  } else {
    /* PoCL allocates a plain buffer at first use, and aborts if it cannot. */
    cl_mem_flags eager = pool->device->type & CL_DEVICE_TYPE_CPU ? CL_MEM_ALLOC_HOST_PTR : 0;
    block->memory = block->whole =
        clCreateBuffer(pool->context, CL_MEM_READ_WRITE | eager, bytes, NULL, status);
  }
  if (*status == CL_SUCCESS)
    return block;
  free(block);
  return NULL;
}

void lcl_block_destroy(Pool *pool, Block *block) {
  if (block->svm)
    clSVMFree(pool->context, block->svm);
  else if (block->memory)
    clReleaseMemObject(block->memory);
  free(block);
}

void lcl_pool_destroy(Pool *pool) {
  LCL_EACH(link, &pool->live) {
    lcl_block_destroy(pool, LCL_OWNER(link, Block, link));
  }
  LCL_EACH(link, &pool->cache) {
    lcl_block_destroy(pool, LCL_OWNER(link, Block, link));
  }
}

Block *lcl_pool_find(Pool *pool, size_t bytes, bool svm) {
  Link *bucket = bucket_for(pool, bytes);
  for (Link *link = bucket->previous; link != bucket; link = link->previous) {
    Block *block = LCL_OWNER(link, Block, bucket);
    if (block->bytes == bytes && (block->svm != NULL) == svm)
      return block;
  }
  return NULL;
}

void lcl_pool_charge(Pool *pool, size_t bytes) {
  pool->used += bytes;
  pool->device->peak = lcl_max(pool->device->peak, pool->used);
}

void lcl_pool_refund(Pool *pool, size_t bytes) {
  pool->used -= bytes;
  if (pool->device) {
    Collector *collector = &pool->device->collector;
    collector->baseline = lcl_min(collector->baseline, pool->used);
  }
}

static void uncache(Pool *pool, Block *block) {
  lcl_list_remove(&block->link);
  lcl_list_remove(&block->bucket);
  pool->cached -= block->bytes;
  pool->cached_blocks--;
}

void lcl_pool_use(Pool *pool, Block *block) {
  if (!lcl_list_empty(&block->link))
    uncache(pool, block);
  lcl_list_append(&pool->live, &block->link);
  lcl_pool_charge(pool, block->scratch ? 0 : block->bytes);
  Collector *collector = &pool->device->collector;
  collector->young += block->bytes;
  collector->young_blocks++;
}

void lcl_pool_recycle(Pool *pool, Block *block) {
  lcl_list_remove(&block->link);
  lcl_pool_refund(pool, block->scratch ? 0 : block->bytes);
  Collector *collector = &pool->device->collector;
  collector->young -= lcl_min(collector->young, block->bytes);
  collector->young_blocks -= collector->young_blocks > 0;
  if (block->shared || block->scratch || block->bytes == 0) {
    lcl_block_destroy(pool, block);
    return;
  }
  lcl_list_append(&pool->cache, &block->link);
  lcl_list_append(bucket_for(pool, block->bytes), &block->bucket);
  pool->cached += block->bytes;
  pool->cached_blocks++;
  if (!pool->holds_all)
    lcl_pool_shed(pool);
}

Block *lcl_pool_evict(Pool *pool, size_t keep) {
  LCL_EACH(link, &pool->cache) {
    Block *block = LCL_OWNER(link, Block, link);
    if ((pool->cached <= keep && pool->cached_blocks <= MOST_CACHED_BLOCKS) ||
        !lcl_queue_poll(pool->queue, block->last_use))
      return block;
    uncache(pool, block);
    lcl_block_destroy(pool, block);
  }
  return NULL;
}

static size_t cache_capacity(const Device *device) {
  return device->shares_host_memory ? lcl_min(device->total / 8, LCL_GIB) : device->total / 4;
}

void lcl_pool_shed(Pool *pool) {
  lcl_pool_evict(pool, cache_capacity(pool->device));
}

cl_int lcl_pool_make_room(Pool *pool, size_t bytes, size_t limit) {
  if (!lcl_pool_fits(pool, bytes, limit))
    return LCL_OVER_LIMIT;
  size_t keep = lcl_min(limit - bytes - pool->used, cache_capacity(pool->device));
  Block *oldest = lcl_pool_evict(pool, keep);
  return oldest && pool->cached > keep ? lcl_busy(pool->queue, oldest->last_use) : CL_SUCCESS;
}
