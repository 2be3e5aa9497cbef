/* Calling an operation: it is recorded, or else its plan is found by its key and replayed. */
#include "binding/parts.h"

#include "binding/replay.h"
#include "binding/tape.h"

#define RECORDER lua_upvalueindex(1)
#define BUFFER_CLASS lua_upvalueindex(2)
#define INFER lua_upvalueindex(3)
#define TASKS lua_upvalueindex(4)
#define MAKE lua_upvalueindex(5)
#define RUN lua_upvalueindex(6)
#define TRAITS lua_upvalueindex(7)
#define FINALIZER_NAME lua_upvalueindex(8)

/* The rest of TRAITS is a number that no other operation has. */
enum { TAKES_NUMBERS = 1, WRITES_FIRST = 2 };

/* Calls make(key, operands, ...), which may add operands that the core could not find. Leaves the
 * task in the key's place, and the operands on top. */
static void make_task(lua_State *L, Call *call, int arguments) {
  lcl_reserve_stack(L, arguments + LUA_MINSTACK);
  lua_createtable(L, call->count, 0);
  const int list = lua_gettop(L);
  for (int i = 0; i < call->count; i++) {
    lua_pushvalue(L, call->first + i);
    lua_rawseti(L, list, i + 1);
  }
  lua_pushvalue(L, MAKE);
  lua_pushvalue(L, call->key.home);
  lua_pushvalue(L, list);
  for (int index = 1; index <= arguments; index++)
    lua_pushvalue(L, index);
  lcl_call_paused(L, 2 + arguments, 1);
  lua_replace(L, call->key.home);
  const int count = (int)lua_rawlen(L, list);
  lcl_reserve_stack(L, count + LUA_MINSTACK);
  for (; call->count < count; call->count++)
    lua_rawgeti(L, list, call->count + 1);
  lua_remove(L, list);
}

static int call_operation(lua_State *L) {
  const int arguments = lua_gettop(L);
  const lua_Integer traits = lua_tointeger(L, TRAITS);
  Call call;
  call.takes_numbers = traits & TAKES_NUMBERS;
  const bool has_key = lcl_describe_call(L, &call, arguments, lua_topointer(L, BUFFER_CLASS));
  const int task = call.key.home;
  if (has_key) {
    lcl_key_add(&call.key, (uint64_t)traits);
    const Operation operation = {RECORDER, BUFFER_CLASS, FINALIZER_NAME, INFER,
                                 traits & WRITES_FIRST};
    const int results = lcl_record(L, &operation, &call, arguments);
    if (results >= 0)
      return results;
    for (int index = call.first; index < call.first + call.count; index++)
      if (lua_type(L, index) == LUA_TUSERDATA)
        lcl_key_add_layout(&call.key, lcl_array_at(L, index));
    lua_pushlstring(L, call.key.bytes, call.key.size);
  } else {
    lua_pushnil(L);
  }
  lua_copy(L, -1, task);
  if (lua_rawget(L, TASKS) == LUA_TNIL) {
    lua_pop(L, 1);
    make_task(L, &call, arguments);
  } else {
    lua_replace(L, task);
  }
  if (lua_rawgeti(L, task, 1) == LUA_TUSERDATA) {
    lua_replace(L, call.device);
    return lcl_replay(L, call.device, call.first);
  }
  lua_pop(L, 1);
  lua_copy(L, task, call.device);
  lua_copy(L, RUN, task);
  lcl_call_paused(L, 1 + call.count, LUA_MULTRET);
  return lua_gettop(L) - arguments;
}

/* core.operation(infer, tasks, make, run, takes_numbers, writes_first) returns the function.
 * `tasks` has them by key. One that has a replay as its first element needs no Lua to run; the
 * others get run(task, operands...). See lunacl.plan.operation. */
static int core_operation(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  const uint64_t traits = 4 * ++lcl_state(L)->operations +
                          (lua_toboolean(L, 5) ? TAKES_NUMBERS : 0) +
                          (lua_toboolean(L, 6) ? WRITES_FIRST : 0);
  lcl_push_recorder(L);
  luaL_getmetatable(L, LCL_BUFFER);
  for (int index = 1; index <= 4; index++)
    lua_pushvalue(L, index);
  lua_pushinteger(L, (lua_Integer)traits);
  lua_pushliteral(L, "__gc");
  lua_pushcclosure(L, call_operation, 8);
  return 1;
}

/* core.key(...) returns a string for the buffers' layouts, for where those of one storage lie
 * beside each other, and for the values of all else. With no buffer, or a freed one, it returns
 * nothing. */
static int core_key(lua_State *L) {
  const int arguments = lua_gettop(L);
  luaL_getmetatable(L, LCL_BUFFER);
  Call call;
  call.takes_numbers = false;
  if (!lcl_describe_call(L, &call, arguments, lua_topointer(L, -1)))
    return 0;
  for (int index = call.first; index < call.first + call.count; index++) {
    const Array *array = lcl_array_at(L, index);
    int first = call.first;
    while (lcl_array_at(L, first)->storage != array->storage)
      first++;
    lcl_key_add_layout(&call.key, array);
    lcl_key_add(&call.key, (uint64_t)(index - first));
    lcl_key_add(&call.key, array->offset - lcl_array_at(L, first)->offset);
  }
  lua_pushlstring(L, call.key.bytes, call.key.size);
  return 1;
}

const luaL_Reg lcl_operation_functions[] = {
    {"operation", core_operation}, {"key", core_key}, {NULL, NULL}};
