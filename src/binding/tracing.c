/* What lunacl.compile needs to run a function on a tape, and to keep the tape's promises. */
#include "binding/parts.h"

#include "binding/replay.h"
#include "binding/tape.h"
#include "runtime/context.h"

/* Upvalues, which are quicker to find than the registry's fields. */
#define RECORDER lua_upvalueindex(1)
#define BUFFER_CLASS lua_upvalueindex(2)
#define TRACER_CLASS lua_upvalueindex(3)

static Buffer *to_buffer(lua_State *L, int index) {
  return lcl_to_instance(L, index, lua_topointer(L, BUFFER_CLASS));
}

static Buffer *check_buffer(lua_State *L, int index) {
  Buffer *buffer = to_buffer(L, index);
  luaL_argexpected(L, buffer, index, LCL_BUFFER);
  return buffer;
}

/* Pops a tracer or nil, which becomes the thread's. */
static void set_tracer(lua_State *L) {
  lua_getiuservalue(L, RECORDER, TRACERS);
  lua_pushthread(L);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 2);
}

static bool is_tracing(lua_State *L) {
  if (((const Recorder *)lua_touserdata(L, RECORDER))->tracing == 0)
    return false;
  lua_getiuservalue(L, RECORDER, TRACERS);
  lua_pushthread(L);
  const bool found = lua_rawget(L, -2) != LUA_TNIL;
  lua_pop(L, 2);
  return found;
}

/* core.is_tracing() tells whether the thread is in a compiled function. */
static int core_is_tracing(lua_State *L) {
  lua_pushboolean(L, is_tracing(L));
  return 1;
}

static int tracer_close(lua_State *L) {
  Recorder *recorder = lua_touserdata(L, RECORDER);
  const bool has_failed = !lua_isnoneornil(L, 2);
  lua_pushnil(L);
  set_tracer(L);
  recorder->tracing--;
  if (has_failed && recorder->tape.last && recorder->tape.thread == L)
    lcl_call_hook(L, "abandon", 0, 0);
  return 0;
}

/* core.tracer(tree, is_narrow) */
static int core_tracer(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  const bool is_narrow = lua_toboolean(L, 2);
  *(Tracer *)lua_newuserdatauv(L, sizeof(Tracer), 1) = (Tracer){.is_narrow = is_narrow};
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, TRACER_CLASS);
  lua_setmetatable(L, -2);
  return 1;
}

static int end_trace(lua_State *L, int status, lua_KContext unused) {
  (void)status, (void)unused;
  return lua_gettop(L) - 1;
}

static int trace(lua_State *L, lua_KFunction end) {
  Recorder *recorder = lua_touserdata(L, RECORDER);
  Tracer *tracer = lcl_to_instance(L, 1, lua_topointer(L, TRACER_CLASS));
  luaL_argexpected(L, tracer, 1, "tracer");
  const int top = lua_gettop(L);
  tracer->began = ++recorder->state->clock;
  for (int index = 3; index <= top; index++) {
    const Buffer *buffer = to_buffer(L, index);
    if (buffer)
      buffer->array.storage->given = tracer->began;
  }
  lua_pushvalue(L, 1);
  set_tracer(L);
  recorder->tracing++;
  lua_toclose(L, 1);
  lua_callk(L, top - 2, LUA_MULTRET, 0, end);
  return end(L, LUA_OK, 0);
}

/* core.trace(tracer, work, ...) calls `work`, whose operations are recorded, and returns what that
 * does. The tape stays open. */
static int core_trace(lua_State *L) {
  return trace(L, end_trace);
}

static void close_tape(lua_State *L, Tape *tape) {
  for (int value = TRACER; value <= PROMISES; value++) {
    lua_pushnil(L);
    lua_setiuservalue(L, RECORDER, value);
  }
  tape->last = NULL;
}

/* Moves a buffer's memory to the promise at `index`. */
static void keep_promise(lua_State *L, int index, Buffer *made) {
  Buffer *promise = lua_touserdata(L, index);
  made->own.given = promise->own.given;
  promise->own = made->own;
  made->own.handle.target = NULL;
  lua_pushnil(L);
  lua_setiuservalue(L, index, USER_VALUE_TAPE);
  lua_pushvalue(L, BUFFER_CLASS);
  lua_setmetatable(L, index); /* which gives it its finalizer */
}

/* Runs the tape, if its last step has a shortcut for the function's one result. */
static bool takes_shortcut(lua_State *L) {
  enum { OWN_TRACER = 1, RESULT };
  Tape *tape = &((Recorder *)lua_touserdata(L, RECORDER))->tape;
  const Buffer *result = lua_gettop(L) == RESULT ? to_buffer(L, RESULT) : NULL;
  if (!result || !tape->last || !tape->last->has_shortcut || tape->has_heirs || tape->thread != L ||
      tape->tracer != lua_touserdata(L, OWN_TRACER) || lcl_array_absence(&result->array))
    return false;
  const int promise = result->array.storage->promise, count = tape->operands;
  if (promise != tape->last->shortcut || (promise && result->own.tape != tape->serial))
    return false;
  lcl_reserve_stack(L, count + LUA_MINSTACK);
  lua_getiuservalue(L, OWN_TRACER, 1);
  lua_rawgetp(L, -1, tape->last);
  lua_getfield(L, -1, "shortcut");
  lua_getiuservalue(L, RECORDER, OPERANDS);
  const int operands = lua_gettop(L);
  for (int position = 1; position <= count; position++)
    lua_rawgeti(L, operands, position);
  close_tape(L, tape);
  if (lcl_replay(L, operands - 1, operands + 1) > 0 && result->own.promise) {
    keep_promise(L, RESULT, lua_touserdata(L, -1));
    lcl_replay_recycle(L, operands - 1);
  }
  lua_settop(L, RESULT);
  return true;
}

static int end_fusion(lua_State *L, int status, lua_KContext unused) {
  (void)status, (void)unused;
  lcl_reserve_stack(L, LUA_MINSTACK);
  lua_pushboolean(L, takes_shortcut(L));
  lua_insert(L, 2);
  return lua_gettop(L) - 1;
}

/* core.fuse(tracer, work, ...) is core.trace, but first returns whether it has run the tape. */
static int core_fuse(lua_State *L) {
  return trace(L, end_fusion);
}

/* core.shortcut(step, replay, number) lets core.fuse run a tape that ends at the step, if the
 * function returns the promise of that number, or none for 0. The replay needs no workspace. */
static int core_shortcut(lua_State *L) {
  lua_pushvalue(L, 2);
  lua_setfield(L, 1, "shortcut");
  lua_getfield(L, 1, "mark");
  Mark *mark = lua_touserdata(L, -1);
  mark->shortcut = (int)luaL_checkinteger(L, 3);
  mark->has_shortcut = true;
  return 0;
}

/* core.open_tape(tracer, closes) returns the open tape's last step, its operands and their count,
 * and its promises. Given a tracer, it does so only for a tape of that and of this thread. */
static int core_open_tape(lua_State *L) {
  Tape *tape = &((Recorder *)lua_touserdata(L, RECORDER))->tape;
  const void *tracer = lua_touserdata(L, 1);
  const bool closes = lua_toboolean(L, 2);
  if (!tape->last || (tracer && (tape->tracer != tracer || tape->thread != L)))
    return 0;
  lua_getiuservalue(L, RECORDER, TRACER);
  lua_getiuservalue(L, -1, 1);
  lua_rawgetp(L, -1, tape->last);
  lua_getiuservalue(L, RECORDER, OPERANDS);
  lua_pushinteger(L, tape->operands);
  lua_getiuservalue(L, RECORDER, PROMISES);
  if (closes)
    close_tape(L, tape);
  return 4;
}

/* core.promise_of(value) returns the number of the promise that it is or is a view of, and the
 * operands of that one's tape. */
static int core_promise_of(lua_State *L) {
  const Buffer *buffer = to_buffer(L, 1);
  if (!buffer || !buffer->array.storage->promise || lcl_array_absence(&buffer->array))
    return 0;
  if (buffer->array.is_view) {
    lua_getiuservalue(L, 1, USER_VALUE_OWN);
    lua_replace(L, 1);
  }
  lua_pushinteger(L, buffer->array.storage->promise);
  lua_getiuservalue(L, 1, USER_VALUE_TAPE);
  return 2;
}

/* core.is_pending(buffer) tells whether it is a promise, or the open tape uses it. */
static int core_is_pending(lua_State *L) {
  const Buffer *buffer = to_buffer(L, 1);
  lua_pushboolean(L, buffer &&
                         (buffer->array.storage->promise || lcl_is_pending(buffer->array.storage)));
  return 1;
}

/* core.fulfil(promises, numbers, ...) moves the memory of each buffer to the promise of its number,
 * or frees it if that is gone. */
static int core_fulfil(lua_State *L) {
  for (int index = 3, top = lua_gettop(L); index <= top; index++, lua_settop(L, top)) {
    Buffer *made = check_buffer(L, index);
    lua_rawgeti(L, 2, index - 2);
    lua_rawget(L, 1);
    const Buffer *promise = to_buffer(L, -1);
    if (promise && promise->own.promise)
      keep_promise(L, top + 1, made);
    lcl_buffer_free(made);
  }
  return 0;
}

/* core.watch(is_watched, ...) sets whether a tape may need the buffers' elements as they are now.
 */
static int core_watch(lua_State *L) {
  for (int index = lua_gettop(L); index > 1; index--) {
    const Buffer *buffer = lua_touserdata(L, index);
    if (buffer)
      buffer->array.storage->is_watched = lua_toboolean(L, 1);
  }
  return 0;
}

/* core.fix(buffer) says that it holds a weight, although it was written in this run. */
static int core_fix(lua_State *L) {
  Storage *storage = check_buffer(L, 1)->array.storage;
  storage->fixed = storage->version;
  return 0;
}

/* core.inherit(buffer) returns a new buffer that has taken the memory of this one. */
static int core_inherit(lua_State *L) {
  Buffer *buffer = check_buffer(L, 1);
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  lcl_push_bare(L, -1, LCL_BUFFER, &buffer->array.layout)->own = buffer->own;
  buffer->own.handle.target = NULL;
  return 1;
}

/* core.redirect(operands, buffer, heir) tells whether one of the operands is the buffer or a view
 * of it. Given an heir, it replaces each by the same view of that. */
static int core_redirect(lua_State *L) {
  enum { LIST = 1, OLD, HEIR };
  const Buffer *old = check_buffer(L, OLD);
  const bool has_heir = !lua_isnoneornil(L, HEIR);
  const int count = (int)lua_rawlen(L, LIST);
  bool is_found = false;
  lua_settop(L, HEIR);
  for (int position = 1; position <= count; position++, lua_settop(L, HEIR)) {
    lua_rawgeti(L, LIST, position);
    const Buffer *operand = lua_touserdata(L, -1);
    if (!operand || (operand != old && operand->array.storage != &old->own))
      continue;
    is_found = true;
    if (has_heir) {
      lua_getiuservalue(L, HEIR, USER_VALUE_DEVICE);
      Array *view = &lcl_push_bare(L, -1, LCL_BUFFER, &operand->array.layout)->array;
      *view = operand->array;
      view->storage = &check_buffer(L, HEIR)->own, view->is_view = true;
      lua_pushvalue(L, HEIR);
      lua_setiuservalue(L, -2, USER_VALUE_OWN);
      lua_rawseti(L, LIST, position);
    }
  }
  lua_pushboolean(L, is_found);
  return 1;
}

/* core.stamp(operands, positions) returns a string that changes with any of those operands. */
static int core_stamp(lua_State *L) {
  const int count = (int)lua_rawlen(L, 2);
  luaL_Buffer stamp;
  char *bytes = luaL_buffinitsize(L, &stamp, (size_t)count * 16);
  for (int i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, 2, i + 1);
    lua_rawget(L, 1);
    const Buffer *buffer = lua_touserdata(L, -1);
    uint64_t words[2] = {0, (uint64_t)lua_tointeger(L, -1)};
    if (buffer)
      words[0] = buffer->array.storage->version, words[1] = buffer->array.offset;
    else
      memcpy(words, &(lua_Number){lua_tonumber(L, -1)}, sizeof(lua_Number));
    memcpy(bytes + (size_t)i * sizeof words, words, sizeof words);
  }
  luaL_pushresultsize(&stamp, (size_t)count * 16);
  return 1;
}

void lcl_define_tracing(lua_State *L) {
  static const luaL_Reg functions[] = {{"is_tracing", core_is_tracing},
                                       {"tracer", core_tracer},
                                       {"trace", core_trace},
                                       {"open_tape", core_open_tape},
                                       {"promise_of", core_promise_of},
                                       {"is_pending", core_is_pending},
                                       {"fulfil", core_fulfil},
                                       {"watch", core_watch},
                                       {"fix", core_fix},
                                       {"inherit", core_inherit},
                                       {"redirect", core_redirect},
                                       {"fuse", core_fuse},
                                       {"shortcut", core_shortcut},
                                       {"stamp", core_stamp},
                                       {NULL, NULL}};
  lcl_push_recorder(L);
  lua_getiuservalue(L, -1, HOOKS);
  lua_setfield(L, -3, "hooks");
  luaL_getmetatable(L, LCL_BUFFER);
  luaL_newmetatable(L, "lunacl.Tracer");
  lcl_push_recorder(L);
  lua_pushcclosure(L, tracer_close, 1);
  lua_setfield(L, -2, "__close");
  luaL_setfuncs(L, functions, 3);
}
