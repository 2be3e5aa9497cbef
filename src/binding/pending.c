#include "binding/pending.h"

#include "runtime/context.h"
#include "runtime/limit.h"

static const char registry_key = 0;

Recorder *lcl_push_recorder(lua_State *L) {
  lcl_reserve_stack(L, 8);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &registry_key) != LUA_TNIL)
    return lua_touserdata(L, -1);
  lua_pop(L, 1);
  Recorder *recorder =
      memset(lua_newuserdatauv(L, sizeof *recorder, PROMISES), 0, sizeof(Recorder));
  lua_newtable(L);
  lua_setiuservalue(L, -2, HOOKS);
  lua_newtable(L);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_pushvalue(L, -1);
  lua_setmetatable(L, -2);
  lua_setiuservalue(L, -2, TRACERS);
  lua_newtable(L);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setiuservalue(L, -2, WEAK_VALUES);
  recorder->state = lcl_state(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &registry_key);
  return recorder->state->recorder = recorder;
}

void lcl_call_paused(lua_State *L, int arguments, int results) {
  Recorder *recorder = lcl_state(L)->recorder;
  if (recorder->tracing == 0) {
    lua_call(L, arguments, results);
    return;
  }
  recorder->paused++;
  const int status = lua_pcall(L, arguments, results, 0);
  recorder->paused--;
  if (status != LUA_OK)
    lua_error(L);
}

void lcl_call_hook(lua_State *L, const char *name, int arguments, int results) {
  lcl_push_recorder(L);
  lua_getiuservalue(L, -1, HOOKS);
  lua_getfield(L, -1, name);
  lua_insert(L, -3 - arguments);
  lua_pop(L, 2);
  lcl_call_paused(L, arguments, results);
}

void lcl_flush(lua_State *L, const State *state) {
  if (state->recorder->tape.last)
    lcl_call_hook(L, "flush", 0, 0);
}

void lcl_flush_before_allocating(lua_State *L, Device *device, size_t bytes) {
  Tape *tape = &device->state->recorder->tape;
  if (!tape->last || tape->device != device || device->state->recorder->paused)
    return;
  tape->allocated += bytes;
  if (2 * tape->allocated + lcl_used(device) > lcl_limit(L, device))
    lcl_flush(L, device->state);
}

static bool is_shared(const Storage *storage) {
  return !lcl_handle_absence(&storage->handle) && ((const Block *)storage->handle.target)->shared;
}

bool lcl_is_pending(const Storage *storage) {
  const Tape *tape = &storage->handle.device->state->recorder->tape;
  return tape->last && (storage->tape == tape->serial || (tape->shared && is_shared(storage)));
}

static void call_hook_on(lua_State *L, const char *name, int index) {
  lcl_reserve_stack(L, 2);
  lua_pushvalue(L, index);
  lcl_call_hook(L, name, 1, 0);
}

void lcl_settle_slowly(lua_State *L, int index, bool writes) {
  const Array *array = lcl_array_at(L, index);
  if (lcl_array_absence(array))
    return;
  const Storage *storage = array->storage;
  if (!writes && storage->promise && lcl_is_pending(storage))
    call_hook_on(L, "peek", index);
  if (lcl_is_pending(storage) &&
      (writes || storage->promise || storage->is_awaited || is_shared(storage)))
    lcl_flush(L, storage->handle.device->state);
  if (array->storage->promise)
    call_hook_on(L, "revive", index);
  if (writes && array->storage->is_watched)
    call_hook_on(L, "preserve", index);
}

const Array *lcl_check_contents(lua_State *L, bool writes) {
  lcl_check_array(L);
  lcl_settle(L, 1, writes);
  return lcl_check_array(L);
}

void lcl_bequeath(lua_State *L, int index) {
  const Array *array = lcl_array_at(L, index);
  const Storage *storage = array->storage;
  if (storage->promise || !(storage->is_watched || lcl_is_pending(storage)) ||
      lcl_array_absence(array))
    return;
  storage->handle.device->state->recorder->tape.has_heirs = true;
  call_hook_on(L, "bequeath", index);
}
