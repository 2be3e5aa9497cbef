#include "collector.h"

#include "context.h"
#include "wait.h"

static const size_t least_growth = 256 * LCL_MIB;

/* Collections take a tenth of the time when each is followed by nine times its length. */
static const double rest_factor = 9;

/* A heap this small is quick to collect, so it does not sit out its rest while this much piles up.
 * Sizes decide that and no clock does, so that the peak is the same on a busy machine. */
static const size_t small_heap = 32 * LCL_MIB;
static const size_t pressing_growth = LCL_GIB;

static size_t heap_bytes(lua_State *L) {
  return (size_t)lua_gc(L, LUA_GCCOUNT) * 1024 + (size_t)lua_gc(L, LUA_GCCOUNTB);
}

bool lcl_collect(lua_State *L, Device *device) {
  if (lua_gc(L, LUA_GCISRUNNING) < 0)
    return false;
  Collector *collector = &device->collector;
  size_t used = lcl_used(device), heap = heap_bytes(L);
  double start = lcl_now(), worked = lcl_thread_seconds();
  lua_gc(L, LUA_GCCOLLECT);
  collector->ended = lcl_now();
  collector->duration = lcl_thread_seconds() - worked;
  collector->seconds += collector->ended - start;
  collector->collections++;
  collector->baseline = lcl_used(device);
  return lcl_used(device) < used || heap_bytes(L) < heap;
}

void lcl_collect_early(lua_State *L, Device *device) {
  const Collector *collector = &device->collector;
  size_t growth = lcl_used(device) - collector->baseline;
  if (!collector->early || growth < lcl_max(least_growth, collector->baseline / 2) ||
      lua_gc(L, LUA_GCISRUNNING) != 1)
    return;
  bool rested = lcl_now() - collector->ended >= rest_factor * collector->duration;
  if (rested || (heap_bytes(L) < small_heap && growth >= pressing_growth))
    lcl_collect(L, device);
  else if (device->shares_host_memory)
    lcl_drain(L, device, device->timeout); /* or the script would race ahead to the limit */
}
