/* This happens for each operation at every call of a compiled function, so it must cost far less
 * than a launch. What an operation does is worked out in Lua, once, and kept as a step of a tree:
 * see lunacl.compile.steps. Here it only lists its operands, finishes its key, and moves on to the
 * step that has this key. That is nearly always the one that it moved on to last time. */
#include "binding/tape.h"

#include "binding/elements.h"
#include "binding/fields.h"
#include "runtime/overlap.h"

/* A longer tape is run and another begun, which bounds what a long loop holds. */
enum { MOST_STEPS = 8192, MOST_OPERANDS = 32768 };

/* The mark of the step on top, which gets one if it has none. */
static Mark *mark_of(lua_State *L, const char *key, size_t key_bytes) {
  const int step = lua_gettop(L);
  lua_getfield(L, step, "mark");
  Mark *mark = lua_touserdata(L, -1);
  if (!mark) {
    mark = lua_newuserdatauv(L, sizeof *mark + key_bytes, 0);
    *mark = (Mark){.written = (int)lcl_get_integer(L, step, "written"), .key_bytes = key_bytes};
    memcpy(mark->key, key, key_bytes);
    mark->is_number = lcl_get_flag(L, step, "is_number");
    lua_getfield(L, step, "results");
    while (mark->result_count < MOST_RESULTS && lua_geti(L, -1, mark->result_count + 1)) {
      lua_getfield(L, -1, "dtype");
      lua_getfield(L, -2, "shape");
      const Layout layout = lcl_check_layout(L, lua_gettop(L), lcl_check_dtype(L, -2));
      lcl_array_arrange(&mark->results[mark->result_count].array, &layout, NULL);
      mark->results[mark->result_count++].promise = -(int)lcl_get_integer(L, -3, "storage");
      lua_pop(L, 3);
    }
    lua_settop(L, step + 2);
    lua_getfield(L, step, "tree");
    lua_pushvalue(L, step);
    lua_rawsetp(L, -2, mark);
    lua_pop(L, 1);
    lua_setfield(L, step, "mark");
  }
  lua_settop(L, step);
  return mark;
}

/* One try at recording a call. The indices are on the stack. */
typedef struct {
  const Operation *operation;
  Call *call;
  Tape *tape;
  Tracer *tracer;
  int tracer_index, operands;
  int listed; /* with this call's operands, which count once it has its step */
  int shared;
} Entry;

/* Returns the step that the tape is at. */
static const Mark *open_tape(lua_State *L, const Entry *entry) {
  const int recorder = entry->operation->recorder;
  Tracer *tracer = entry->tracer;
  Device *device = entry->call->on;
  if (!tracer->root) {
    lua_getiuservalue(L, entry->tracer_index, 1);
    tracer->root = mark_of(L, "", 0);
    lua_pop(L, 1);
  }
  lua_createtable(L, tracer->operands, 0);
  lua_createtable(L, tracer->promises, 0);
  if (entry->tape->last) { /* a finalizer has opened one */
    lua_pop(L, 2);
    return entry->tape->last;
  }
  lua_getiuservalue(L, recorder, WEAK_VALUES);
  lua_setmetatable(L, -2);
  lua_setiuservalue(L, recorder, PROMISES);
  lua_setiuservalue(L, recorder, OPERANDS);
  lua_pushvalue(L, entry->tracer_index);
  lua_setiuservalue(L, recorder, TRACER);
  tracer->operands = tracer->promises = 0;
  *entry->tape = (Tape){tracer->root, L, tracer, device, .serial = ++device->state->clock};
  return tracer->root;
}

/* The array at a position of the list, or NULL. */
static const Array *listed_at(lua_State *L, const Entry *entry, int position) {
  if (position < 1 || position > entry->listed)
    return NULL;
  lua_rawgeti(L, entry->operands, position);
  const Buffer *buffer = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return buffer ? &buffer->array : NULL;
}

static int list(lua_State *L, Entry *entry, int index) {
  lua_pushvalue(L, index);
  lua_rawseti(L, entry->operands, ++entry->listed);
  return entry->listed;
}

/* What Lua is told of an operand. */
typedef struct {
  int place;     /* its position, or minus the number of its promise */
  int alias;     /* the first position that has its storage */
  bool is_input; /* as opposed to a weight */
} Place;

/* Stamps on the array and the storage spare a search. A call that raised has left some behind, so
 * they are checked. */
static Place add_buffer(lua_State *L, Entry *entry, int index, Array *array) {
  Key *key = &entry->call->key;
  Storage *storage = array->storage;
  if (storage->promise) {
    lcl_key_add(key, 4 * (uint64_t)storage->promise + array->is_view);
    if (array->is_view) {
      lcl_key_add(key, array->offset);
      lcl_key_add_layout(key, array);
    }
    return (Place){-storage->promise, 0, false};
  }
  const bool is_met = storage->tape == entry->tape->serial;
  if (is_met && listed_at(L, entry, array->position) == array) {
    lcl_key_add(key, 4 * (uint64_t)array->position + 2);
    return (Place){array->position, 0, false};
  }
  const Array *first = is_met ? listed_at(L, entry, storage->position) : NULL;
  array->position = list(L, entry, index);
  if (!first || first->storage != storage)
    storage->position = array->position;
  storage->is_awaited &= is_met;
  storage->tape = entry->tape->serial;
  const bool is_shared = ((const Block *)storage->handle.target)->shared;
  entry->shared = is_shared && !entry->shared ? array->position : entry->shared;
  const uint64_t began = entry->tracer->began;
  const Place place = {array->position, is_shared ? entry->shared : storage->position,
                       is_shared || storage->given >= began ||
                           (storage->version > began && storage->version != storage->fixed)};
  lcl_key_add(key, 8 * (uint64_t)(place.place - place.alias) + (place.is_input ? 7 : 3));
  lcl_key_add_layout(key, array);
  return place;
}

/* Whether a kernel could not write to the array, element for element, while it reads the others. */
static bool clashes(lua_State *L, const Entry *entry, const Array *out) {
  bool found = false;
  for (int position = 1; !out->storage->promise && !found && position <= entry->listed;
       position++) {
    const Array *other = listed_at(L, entry, position);
    found = other && other != out && lcl_arrays_clash(out, other);
  }
  return found;
}

/* Finishes the key. With a table at `places`, it also says there what each operand is. */
static void add_operands(lua_State *L, Entry *entry, int places) {
  Call *call = entry->call;
  entry->listed = entry->tape->operands, entry->shared = entry->tape->shared;
  for (int i = 0; i < call->count; i++) {
    const int index = call->first + i;
    Buffer *buffer = lua_touserdata(L, index);
    const Place place = buffer ? add_buffer(L, entry, index, &buffer->array)
                               : (Place){list(L, entry, index), 0, false};
    if (places) {
      lua_createtable(L, 0, 4);
      lua_pushvalue(L, index);
      lua_setfield(L, -2, "value");
      lcl_set_integer(L, "alias", (size_t)place.alias);
      lua_pushinteger(L, place.place);
      lua_setfield(L, -2, "place");
      lua_pushboolean(L, place.is_input);
      lua_setfield(L, -2, "is_input");
      lua_rawseti(L, places, i + 1);
    }
  }
  const bool has_clash =
      entry->operation->writes_first && clashes(L, entry, lcl_array_at(L, call->first));
  lcl_key_add(&call->key, has_clash);
  if (places) {
    lua_pushboolean(L, has_clash);
    lua_setfield(L, places, "clashes");
  }
}

/* Finds the step in the tree, or has Lua add it there. Lua code may change the tape, so the caller
 * must try again. */
static void look_up(lua_State *L, Entry *entry, size_t own_bytes, int arguments) {
  Key *key = &entry->call->key;
  Mark *last = entry->tape->last;
  lcl_reserve_stack(L, arguments + LUA_MINSTACK);
  lua_getiuservalue(L, entry->tracer_index, 1);
  lua_rawgetp(L, -1, last);
  const int step = lua_gettop(L), name = step + 1;
  lua_pushlstring(L, key->bytes, key->size);
  lua_pushvalue(L, name);
  if (lua_rawget(L, step) == LUA_TNIL) {
    lua_pushvalue(L, entry->operation->infer);
    lua_pushvalue(L, step);
    lua_pushvalue(L, name);
    lua_pushlstring(L, key->bytes, own_bytes);
    lua_pushvalue(L, entry->call->device);
    lua_newtable(L);
    if (entry->tape->last != last)
      return;
    key->size = own_bytes;
    add_operands(L, entry, lua_gettop(L));
    for (int index = 1; index <= arguments; index++)
      lua_pushvalue(L, index);
    lcl_call_hook(L, "extend", 6 + arguments, 1);
  }
  last->likely = mark_of(L, lua_tostring(L, name), lua_rawlen(L, name));
}

/* Of the value on top. Lua looks for a finalizer only when a metatable is set. Most promises never
 * get memory, and core.fulfil sets the metatable again for those that do. */
static void set_class_without_finalizer(lua_State *L, const Operation *operation) {
  lua_pushvalue(L, operation->finalizer_name);
  lua_pushnil(L);
  lua_rawset(L, operation->buffers);
  lua_pushvalue(L, operation->buffers);
  lua_setmetatable(L, -2);
  lua_pushvalue(L, operation->finalizer_name);
  lua_pushcfunction(L, lcl_buffer_collect);
  lua_rawset(L, operation->buffers);
}

static int push_promises(lua_State *L, const Entry *entry, const Mark *mark) {
  Device *device = entry->call->on;
  const uint64_t serial = entry->tape->serial;
  lua_getiuservalue(L, entry->operation->recorder, PROMISES);
  const int promises = lua_gettop(L);
  for (int i = 0; i < mark->result_count; i++) {
    Buffer *buffer = lua_newuserdatauv(L, sizeof *buffer, USER_VALUE_TAPE);
    buffer->own = (Storage){.handle = {device, device->generation, NULL},
                            .promise = mark->results[i].promise,
                            .tape = serial};
    buffer->array = mark->results[i].array;
    buffer->array.storage = &buffer->own;
    lua_pushvalue(L, entry->call->device);
    lua_setiuservalue(L, -2, USER_VALUE_DEVICE);
    lua_pushvalue(L, entry->operands);
    lua_setiuservalue(L, -2, USER_VALUE_TAPE);
    set_class_without_finalizer(L, entry->operation);
    lua_pushvalue(L, -1);
    lua_rawseti(L, promises, buffer->own.promise);
    entry->tracer->promises = buffer->own.promise;
  }
  if (mark->is_number)
    lua_pushboolean(L, true);
  return mark->result_count + mark->is_number;
}

/* Whether the call is to be recorded, once no operand is a promise of another tape. */
static bool prepare(lua_State *L, const Entry *entry) {
  const Call *call = entry->call;
  const Tape *tape = entry->tape;
  const Device *device = call->on;
  if (tape->last && (tape->thread != L || tape->tracer != entry->tracer || tape->device != device ||
                     tape->steps >= MOST_STEPS || tape->operands >= MOST_OPERANDS))
    lcl_flush(L, device->state);
  bool is_wanted = !entry->tracer->is_narrow;
  for (int index = call->first; index < call->first + call->count; index++) {
    const Buffer *buffer = lua_touserdata(L, index);
    if (!buffer)
      continue;
    if (buffer->array.storage->promise && !lcl_is_pending(buffer->array.storage))
      lcl_settle(L, index, false);
    if (lcl_array_absence(&buffer->array))
      return false;
    const Storage *storage = buffer->array.storage;
    is_wanted |= storage->promise || storage->given >= entry->tracer->began;
  }
  return is_wanted;
}

int lcl_record(lua_State *L, const Operation *operation, Call *call, int arguments) {
  Recorder *recorder = lua_touserdata(L, operation->recorder);
  if (recorder->tracing == 0 || recorder->paused > 0)
    return -1;
  const int top = lua_gettop(L);
  const size_t own_bytes = call->key.size;
  lua_getiuservalue(L, operation->recorder, TRACERS);
  lua_pushthread(L);
  lua_rawget(L, -2);
  Tape *tape = &recorder->tape;
  Entry entry = {operation, call, tape, lua_touserdata(L, -1), top + 2, top + 3, 0, 0};
  while (entry.tracer && prepare(L, &entry)) {
    const Mark *last = tape->last;
    if (!last)
      last = open_tape(L, &entry);
    lua_getiuservalue(L, operation->recorder, OPERANDS);
    add_operands(L, &entry, 0);
    Mark *next = last->likely;
    if (next && next->key_bytes == call->key.size &&
        memcmp(next->key, call->key.bytes, next->key_bytes) == 0) {
      tape->last = next, tape->operands = entry.listed, tape->shared = entry.shared;
      tape->steps++;
      entry.tracer->operands = entry.listed;
      if (next->written)
        listed_at(L, &entry, next->written)->storage->is_awaited = true;
      return push_promises(L, &entry, next);
    }
    look_up(L, &entry, own_bytes, arguments);
    lua_settop(L, entry.tracer_index);
    call->key.size = own_bytes;
  }
  lua_settop(L, top);
  return -1;
}
