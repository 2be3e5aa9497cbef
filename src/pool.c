#include "pool.h"

#include "reclaim.h"

enum { MOST_CACHED_BLOCKS = 4096 };

void lcl_pool_init(Pool *pool) {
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

Block *lcl_block_create(Context *context, size_t bytes, bool svm, cl_int *status) {
  Block *block = lcl_block_wrap(NULL, bytes);
  if (!block) {
    *status = CL_OUT_OF_HOST_MEMORY;
    return NULL;
  }
  if (svm) {
    block->svm = clSVMAlloc(context->handle, CL_MEM_READ_WRITE, bytes, 0);
    *status = block->svm ? CL_SUCCESS : LCL_NO_SVM_LEFT;
  } else {
    /* PoCL allocates a plain buffer at first use, and aborts if it cannot. */
    cl_mem_flags eager = context->device->type & CL_DEVICE_TYPE_CPU ? CL_MEM_ALLOC_HOST_PTR : 0;
    block->memory = block->whole =
        clCreateBuffer(context->handle, CL_MEM_READ_WRITE | eager, bytes, NULL, status);
  }
  if (*status == CL_SUCCESS)
    return block;
  free(block);
  return NULL;
}

void lcl_block_destroy(Context *context, Block *block) {
  if (block->svm)
    clSVMFree(context->handle, block->svm);
  else
    clReleaseMemObject(block->memory);
  free(block);
}

void lcl_pool_destroy(Context *context) {
  LCL_EACH(link, &context->pool.live) {
    lcl_block_destroy(context, LCL_OWNER(link, Block, link));
  }
  LCL_EACH(link, &context->pool.cache) {
    lcl_block_destroy(context, LCL_OWNER(link, Block, link));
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

void lcl_pool_charge(Context *context, size_t bytes) {
  context->pool.used += bytes;
  context->device->peak = lcl_max(context->device->peak, context->pool.used);
}

void lcl_pool_refund(Context *context, size_t bytes) {
  context->pool.used -= bytes;
  if (context->device) {
    Collector *collector = &context->device->collector;
    collector->baseline = lcl_min(collector->baseline, context->pool.used);
  }
}

static void uncache(Pool *pool, Block *block) {
  lcl_list_remove(&block->link);
  lcl_list_remove(&block->bucket);
  pool->cached -= block->bytes;
  pool->cached_blocks--;
}

void lcl_pool_use(Context *context, Block *block) {
  if (!lcl_list_empty(&block->link))
    uncache(&context->pool, block);
  lcl_list_append(&context->pool.live, &block->link);
  lcl_pool_charge(context, block->scratch ? 0 : block->bytes);
}

void lcl_pool_recycle(Context *context, Block *block) {
  Pool *pool = &context->pool;
  lcl_list_remove(&block->link);
  lcl_pool_refund(context, block->scratch ? 0 : block->bytes);
  if (block->shared || block->scratch) {
    lcl_block_destroy(context, block);
    return;
  }
  lcl_list_append(&pool->cache, &block->link);
  lcl_list_append(bucket_for(pool, block->bytes), &block->bucket);
  pool->cached += block->bytes;
  pool->cached_blocks++;
  lcl_pool_shed(context);
}

void lcl_pool_evict(Context *context, size_t keep) {
  Pool *pool = &context->pool;
  LCL_EACH(link, &pool->cache) {
    Block *block = LCL_OWNER(link, Block, link);
    if ((pool->cached <= keep && pool->cached_blocks <= MOST_CACHED_BLOCKS) ||
        !lcl_queue_poll(&context->queue, block->last_use))
      break;
    uncache(pool, block);
    lcl_block_destroy(context, block);
  }
}

static size_t cache_capacity(const Device *device) {
  return device->shares_host_memory ? lcl_min(device->total / 8, LCL_GIB) : device->total / 4;
}

void lcl_pool_shed(Context *context) {
  lcl_pool_evict(context, cache_capacity(context->device));
}

cl_int lcl_pool_make_room(Context *context, size_t bytes, size_t limit) {
  Pool *pool = &context->pool;
  if (!lcl_pool_fits(pool, bytes, limit))
    return LCL_OVER_LIMIT;
  size_t keep = lcl_min(limit - bytes - pool->used, cache_capacity(context->device));
  lcl_pool_evict(context, keep);
  if (pool->cached > keep)
    return lcl_busy(context, LCL_OWNER(pool->cache.next, Block, link)->last_use);
  return CL_SUCCESS;
}
