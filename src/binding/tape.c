/* Running a function on stand-ins for its buffers, and recording what it does to them.
 *
 * This happens at every call of a fused function, so it must cost less than a launch, and it
 * allocates nothing but the stand-ins. What an operation gives is worked out in Lua, once, and kept
 * as a step of a tree: see lunacl.array.steps. Here an operation only lists its operands, makes a
 * key of them, and moves on to the step that has this key. */
#include "binding/parts.h"

#include "base/error.h"
#include "binding/key.h"
#include "binding/object.h"

#define TAPE "lunacl.Tape"
#define TRACED "lunacl.Traced"

/* It records one run at a time. Its user values are the run's last step, and the list of its
 * operands: buffers and numbers. */
typedef struct {
  bool is_open;
  uint64_t run;    /* counts those that have ended */
  uint64_t writes; /* the sum of each buffer's count, as it was when that was listed */
  lua_Integer steps, operands;
} Tape;

enum { LAST_STEP = 1, OPERANDS };

/* A stand-in. Its user values are its tape and its meaning: the buffer if it stands for an
 * argument, and else the step that made it. */
typedef struct {
  Tape *tape;
  uint64_t run;
  lua_Integer step; /* its number in the run; 0 for an argument */
  bool is_freed;
} Traced;

enum { OWN_TAPE = 1, MEANING };

enum { MOST_OPERANDS = 3 };

/* A buffer that was last listed further back than this is listed again, so a run takes linear time.
 */
enum { MOST_SEARCHED = 256 };

/* The functions that make or take stand-ins have their metatable as an upvalue, which is quicker to
 * find than one in the registry. */
#define CLASS lua_upvalueindex(1)

static Traced *to_traced(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index))
    return NULL;
  const bool is_traced = lua_rawequal(L, -1, CLASS);
  lua_pop(L, 1);
  return is_traced ? lua_touserdata(L, index) : NULL;
}

/* Raises for nothing, or for a stand-in that no longer stands for a buffer. */
static Traced *check_usable(lua_State *L, Traced *traced) {
  if (!traced)
    lcl_invalid(L, "call methods with a colon");
  if (traced->run != traced->tape->run)
    lcl_invalid(L, "this value is from another run of a fused function; keep none beyond the run");
  if (traced->is_freed)
    lcl_invalid(L, "this value of a fused function was freed");
  return traced;
}

/* The indices are absolute. */
static void push_traced(lua_State *L, int tape_index, int meaning_index, Traced contents) {
  *(Traced *)lua_newuserdatauv(L, sizeof contents, 2) = contents;
  lua_pushvalue(L, meaning_index);
  lua_setiuservalue(L, -2, MEANING);
  lua_pushvalue(L, tape_index);
  lua_setiuservalue(L, -2, OWN_TAPE);
  lua_pushvalue(L, CLASS);
  lua_setmetatable(L, -2);
}

static Tape *push_tape(lua_State *L) {
  Tape *tape = lua_newuserdatauv(L, sizeof *tape, 2);
  *tape = (Tape){0};
  lua_newtable(L);
  lua_setiuservalue(L, -2, OPERANDS);
  luaL_setmetatable(L, TAPE);
  return tape;
}

/* core.start_run(spare, root, count, ...) returns a tape, which is to be closed, and the first
 * `count` arguments with a stand-in for each buffer. The tape is the spare one, unless that is nil
 * or in use. If an argument is a stand-in already, it returns nil and the arguments. */
static int core_start_run(lua_State *L) {
  enum { SPARE = 1, ROOT, COUNT, FIRST };
  const lua_Integer count = luaL_checkinteger(L, COUNT);
  luaL_checktype(L, ROOT, LUA_TTABLE);
  luaL_argcheck(L, count >= 0 && count <= lua_gettop(L) - COUNT, COUNT, "not a count of arguments");
  const int last = COUNT + (int)count, tape_index = last + 1;
  lua_settop(L, last);
  for (int index = FIRST; index <= last; index++) {
    if (to_traced(L, index)) {
      lua_pushnil(L);
      lua_replace(L, COUNT);
      return 1 + (int)count;
    }
  }

  lcl_reserve_stack(L, (int)count + 8);
  Tape *tape = luaL_testudata(L, SPARE, TAPE);
  if (tape && !tape->is_open)
    lua_pushvalue(L, SPARE);
  else
    tape = push_tape(L);
  tape->is_open = true;
  lua_pushvalue(L, ROOT);
  lua_setiuservalue(L, tape_index, LAST_STEP);
  for (int index = FIRST; index <= last; index++) {
    const bool is_buffer = luaL_testudata(L, index, LCL_BUFFER);
    int same = is_buffer ? FIRST : index;
    while (same < index && !lua_rawequal(L, same, index))
      same++;
    if (is_buffer && same == index)
      push_traced(L, tape_index, index, (Traced){tape, tape->run, .step = 0});
    else
      lua_pushvalue(L, same < index ? tape_index + same - COUNT : index);
  }
  return 1 + (int)count;
}

static int tape_close(lua_State *L) {
  Tape *tape = luaL_checkudata(L, 1, TAPE);
  lua_getiuservalue(L, 1, OPERANDS);
  for (lua_Integer position = 1; position <= tape->operands; position++) {
    lua_pushnil(L);
    lua_rawseti(L, -2, position);
  }
  lua_pushnil(L);
  lua_setiuservalue(L, 1, LAST_STEP);
  *tape = (Tape){.run = tape->run + 1};
  return 0;
}

/* Lists a number, a boolean as 1 or 0, or a buffer that is not listed. Returns its position. */
static lua_Integer list_operand(lua_State *L, Tape *tape, int list, int index) {
  const int type = lua_type(L, index);
  const lua_Integer end = tape->operands;
  for (lua_Integer at = end; type == LUA_TUSERDATA && at > 0 && at > end - MOST_SEARCHED; at--) {
    lua_rawgeti(L, list, at);
    const bool is_same = lua_rawequal(L, -1, index);
    lua_pop(L, 1);
    if (is_same)
      return at;
  }
  if (type == LUA_TBOOLEAN)
    lua_pushinteger(L, lua_toboolean(L, index));
  else
    lua_pushvalue(L, index);
  lua_rawseti(L, list, end + 1);
  if (type == LUA_TUSERDATA)
    tape->writes += lcl_array_at(L, index)->storage->writes;
  return ++tape->operands;
}

/* Adds an operand to the key. Returns its position in the list, 0 for a step, or -1 for a value
 * that is no operand. */
static lua_Integer add_operand(lua_State *L, luaL_Buffer *key, Tape *tape, int list, int index,
                               Traced *traced) {
  if (traced && check_usable(L, traced)->tape != tape)
    lcl_invalid(L, "these values are from the runs of two fused functions; pass the outer one's "
                   "values to the inner one as arguments");
  if (traced && traced->step > 0) {
    luaL_addchar(key, 'v');
    lcl_key_add_number(key, (uint64_t)traced->step);
    return 0;
  }
  if (traced)
    lua_getiuservalue(L, index, MEANING);
  else
    lua_pushvalue(L, index);
  lua_replace(L, list + 1);
  if (!lcl_key_add_value(L, key, list + 1)) {
    luaL_addchar(key, '?');
    return -1;
  }
  const lua_Integer position = list_operand(L, tape, list, list + 1);
  lcl_key_add_number(key, (uint64_t)position);
  return position;
}

/* An operation on stand-ins. Its second upvalue makes a step that the tree lacks, or raises. */
static int record(lua_State *L) {
  const int count = lua_gettop(L), tape_index = count + 1, last = count + 2, list = count + 3;
  if (count > MOST_OPERANDS)
    lcl_invalid(L, "no operation takes more than %d operands, got %d", MOST_OPERANDS, count);
  Traced *traced[MOST_OPERANDS] = {0};
  int first = 0;
  for (int i = count - 1; i >= 0; i--) {
    traced[i] = to_traced(L, i + 1);
    first = traced[i] ? i : first;
  }
  Tape *tape = check_usable(L, traced[first])->tape;
  lua_getiuservalue(L, first + 1, OWN_TAPE);
  lua_getiuservalue(L, tape_index, LAST_STEP);
  lua_getiuservalue(L, tape_index, OPERANDS);
  lua_pushnil(L); /* for add_operand */

  lua_Integer positions[MOST_OPERANDS];
  luaL_Buffer key;
  luaL_buffinit(L, &key);
  luaL_addchar(&key, '\0'); /* unlike the name of any field of a step */
  lcl_key_add_number(&key, (uintptr_t)lua_topointer(L, lua_upvalueindex(2)));
  for (int i = 0; i < count; i++)
    positions[i] = add_operand(L, &key, tape, list, i + 1, traced[i]);
  luaL_pushresult(&key);

  lua_pushvalue(L, -1);
  if (lua_gettable(L, last) == LUA_TNIL) {
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_pushvalue(L, last);
    lua_pushvalue(L, -4);
    for (int i = 0; i < count; i++) {
      if (traced[i])
        lua_getiuservalue(L, i + 1, MEANING);
      else
        lua_pushvalue(L, i + 1);
      lua_pushinteger(L, positions[i]);
    }
    lua_call(L, 2 + 2 * count, 1);
  }
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, tape_index, LAST_STEP);
  push_traced(L, tape_index, lua_gettop(L), (Traced){tape, tape->run, .step = ++tape->steps});
  return 1;
}

/* core.recorder(extend) returns an operation on stand-ins. Where the last step has none after it
 * under the key, that calls extend(last, key, meaning, position, meaning, position...). */
static int core_recorder(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_pushvalue(L, CLASS);
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, record, 2);
  return 1;
}

/* The launch comes after the whole function, so it must find each buffer as its operation did. */
static void check_unchanged(lua_State *L, const Tape *tape, int list) {
  uint64_t writes = 0;
  for (lua_Integer position = 1; position <= tape->operands; position++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, list, position) != LUA_TUSERDATA)
      continue;
    const Array *array = lcl_array_at(L, -1);
    const char *absence = lcl_array_absence(array);
    if (absence)
      lcl_invalid(L,
                  "a fused function used a %s that %s before the function returned; its kernel "
                  "runs only then, so free that afterwards",
                  lcl_show_layout(&array->layout).chars, absence);
    writes += array->storage->writes;
  }
  if (writes != tape->writes)
    lcl_invalid(L, "a fused function used a buffer that was written to before the function "
                   "returned; its kernel runs only then, so write afterwards, or use a copy");
}

/* core.outcome(tape, value) returns what a value that the function returned stands for, and the
 * list of operands if that is a step. Anything but the tape's own stand-ins stands for itself. */
static int core_outcome(lua_State *L) {
  lua_settop(L, 2);
  Traced *traced = to_traced(L, 2);
  if (!traced || check_usable(L, traced)->tape != lua_touserdata(L, 1))
    return 1;
  lua_getiuservalue(L, 2, MEANING);
  if (traced->step == 0)
    return 1;
  lua_getiuservalue(L, 1, OPERANDS);
  check_unchanged(L, traced->tape, lua_gettop(L));
  return 2;
}

/* core.is_traced(...) tells whether one of the values is a stand-in. */
static int core_is_traced(lua_State *L) {
  int index = lua_gettop(L);
  while (index > 0 && !to_traced(L, index))
    index--;
  lua_pushboolean(L, index > 0);
  return 1;
}

/* core.meaning(traced) returns the buffer or the step that it stands for. */
static int core_meaning(lua_State *L) {
  check_usable(L, to_traced(L, 1));
  lua_getiuservalue(L, 1, MEANING);
  return 1;
}

static int traced_close(lua_State *L) {
  Traced *traced = to_traced(L, 1);
  if (!traced)
    lcl_invalid(L, "call methods with a colon");
  if (traced->step == 0)
    lcl_invalid(L, "a fused function cannot free its argument; do that outside");
  traced->is_freed = true;
  return 0;
}

/* The stand-in for an argument equals that buffer. */
static int traced_equal(lua_State *L) {
  lua_settop(L, 2);
  for (int index = 1; index <= 2; index++) {
    const Traced *traced = to_traced(L, index);
    if (traced && traced->step == 0)
      lua_getiuservalue(L, index, MEANING);
    else
      lua_pushvalue(L, index);
  }
  lua_pushboolean(L, lua_rawequal(L, -1, -2));
  return 1;
}

void lcl_define_tapes(lua_State *L) {
  static const luaL_Reg functions[] = {{"start_run", core_start_run}, {"recorder", core_recorder},
                                       {"outcome", core_outcome},     {"is_traced", core_is_traced},
                                       {"meaning", core_meaning},     {NULL, NULL}};
  static const luaL_Reg of_tape[] = {{"__close", tape_close}, {NULL, NULL}};
  static const luaL_Reg of_traced[] = {
      {"__close", traced_close}, {"__eq", traced_equal}, {NULL, NULL}};
  luaL_newmetatable(L, TAPE);
  luaL_setfuncs(L, of_tape, 0);
  lua_pop(L, 1);
  luaL_newmetatable(L, TRACED);
  lua_pushvalue(L, -1);
  luaL_setfuncs(L, of_traced, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "Traced");
  luaL_setfuncs(L, functions, 1);
}
