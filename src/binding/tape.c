/* Running a function on stand-ins for its buffers, and recording what it does to them.
 *
 * This happens at every call of a fused function, so it must cost less than a launch. What an
 * operation gives is worked out in Lua, once, and kept as a step of a tree: see lunacl.array.steps.
 * Here an operation only lists its operands, makes a key of them, and moves on to the step that has
 * this key. That is nearly always the one that it moved on to last time. */
#include "binding/parts.h"

#include "base/error.h"
#include "binding/key.h"
#include "binding/object.h"

/* The core's side of a step. The tree has the step's table under this address, and that keeps this
 * alive as its field `mark`. */
typedef struct Mark {
  struct Mark *likely; /* the step that last came after this one */
  size_t key_bytes;
  char key[];
} Mark;

/* The record of one run. Its user values are the tree, and the list of the run's operands: buffers
 * and numbers. */
typedef struct {
  Mark *last;      /* NULL once the run has ended */
  uint64_t writes; /* the sum of each buffer's count, as it was when that was listed */
  lua_Integer steps, operands;
} Tape;

enum { TREE = 1, OPERANDS };

/* A stand-in. Its user values are its tape, and the buffer if it stands for an argument. */
typedef struct {
  Tape *tape;
  Mark *mark;         /* of the step that made it; NULL for an argument */
  lua_Integer number; /* of that step in the run, or an argument's position once it was used */
  bool is_freed;
} Traced;

enum { OWN_TAPE = 1, ARGUMENT };

enum { MOST_OPERANDS = 3 };

/* A buffer that was last listed further back than this is listed again, so a run takes linear time.
 */
enum { MOST_SEARCHED = 256 };

/* These functions have metatables as upvalues, which are quicker to find than in the registry. */
#define TRACED_CLASS lua_upvalueindex(1)
#define TAPE_CLASS lua_upvalueindex(2)
#define BUFFER_CLASS lua_upvalueindex(3)

/* An operation has this in the place of those two. */
#define EXTEND lua_upvalueindex(2)

static void *to_instance(lua_State *L, int index, int class) {
  void *instance = lua_touserdata(L, index);
  if (!instance || !lua_getmetatable(L, index))
    return NULL;
  const bool is_one = lua_topointer(L, -1) == lua_topointer(L, class);
  lua_pop(L, 1);
  return is_one ? instance : NULL;
}

static Traced *to_traced(lua_State *L, int index) {
  return to_instance(L, index, TRACED_CLASS);
}

/* Raises for nothing, or for a stand-in that no longer stands for a buffer. */
static Traced *check_usable(lua_State *L, Traced *traced) {
  if (!traced)
    lcl_invalid(L, "call methods with a colon");
  if (!traced->tape->last)
    lcl_invalid(L, "this value is from another run of a fused function; keep none beyond the run");
  if (traced->is_freed)
    lcl_invalid(L, "this value of a fused function was freed");
  return traced;
}

static void push_traced(lua_State *L, int tape_index, Traced contents) {
  *(Traced *)lua_newuserdatauv(L, sizeof contents, contents.mark ? OWN_TAPE : ARGUMENT) = contents;
  lua_pushvalue(L, tape_index);
  lua_setiuservalue(L, -2, OWN_TAPE);
  lua_pushvalue(L, TRACED_CLASS);
  lua_setmetatable(L, -2);
}

static void push_step(lua_State *L, int tape_index, const Mark *mark) {
  lua_getiuservalue(L, tape_index, TREE);
  lua_rawgetp(L, -1, mark);
  lua_replace(L, -2);
}

/* Pushes the buffer or the step that the stand-in at `index` stands for. */
static void push_meaning(lua_State *L, int index, const Traced *traced) {
  lua_getiuservalue(L, index, traced->mark ? OWN_TAPE : ARGUMENT);
  if (traced->mark) {
    push_step(L, -1, traced->mark);
    lua_replace(L, -2);
  }
}

/* The mark of the step at an absolute index, which gets one if it has none. */
static Mark *mark_of(lua_State *L, int step, const char *key, size_t key_bytes) {
  lua_getfield(L, step, "mark");
  Mark *mark = lua_touserdata(L, -1);
  if (!mark) {
    mark = lua_newuserdatauv(L, sizeof *mark + key_bytes, 0);
    *mark = (Mark){.key_bytes = key_bytes};
    memcpy(mark->key, key, key_bytes);
    lua_getfield(L, step, "tree");
    lua_pushvalue(L, step);
    lua_rawsetp(L, -2, mark);
    lua_pop(L, 1);
    lua_setfield(L, step, "mark");
  }
  lua_pop(L, 1);
  return mark;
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
 * that is no operand. The slot after the list is free. */
static lua_Integer add_operand(lua_State *L, luaL_Buffer *key, Tape *tape, int list, int index,
                               Traced *traced) {
  if (traced && check_usable(L, traced)->tape != tape)
    lcl_invalid(L, "these values are from the runs of two fused functions; pass the outer one's "
                   "values to the inner one as arguments");
  if (traced && traced->number > 0) {
    luaL_addchar(key, traced->mark ? 'v' : 'a');
    lcl_key_add_number(key, (uint64_t)traced->number);
    return traced->mark ? 0 : traced->number;
  }
  if (traced) {
    lua_getiuservalue(L, index, ARGUMENT);
    index = list + 1;
    lua_replace(L, index);
  }
  if (traced ? !lcl_key_add_array(key, lcl_array_at(L, index))
             : !lcl_key_add_value(L, key, index)) {
    luaL_addchar(key, '?');
    return -1;
  }
  const lua_Integer position = list_operand(L, tape, list, index);
  lcl_key_add_number(key, (uint64_t)position);
  return position;
}

/* An operation in a run. Its operands are at the bottom of the stack, and the tape follows them. */
typedef struct {
  int count;
  Traced *traced[MOST_OPERANDS];
  lua_Integer positions[MOST_OPERANDS];
  luaL_Buffer key;
} Operation;

/* Looks for the step in the tree, and has Lua make it if it is not there. */
static Mark *find_step(lua_State *L, const Tape *tape, Operation *operation) {
  luaL_pushresult(&operation->key);
  const int key = lua_gettop(L), last = key + 1;
  push_step(L, operation->count + 1, tape->last);
  lua_pushvalue(L, key);
  if (lua_gettable(L, last) == LUA_TNIL) {
    lua_pushvalue(L, EXTEND);
    lua_pushvalue(L, last);
    lua_pushvalue(L, key);
    for (int i = 0; i < operation->count; i++) {
      if (operation->traced[i])
        push_meaning(L, i + 1, operation->traced[i]);
      else
        lua_pushvalue(L, i + 1);
      lua_pushinteger(L, operation->positions[i]);
    }
    lua_call(L, 2 + 2 * operation->count, 1);
  }
  return mark_of(L, lua_gettop(L), lua_tostring(L, key), lua_rawlen(L, key));
}

/* An operation on stand-ins. */
static int record(lua_State *L) {
  Operation operation;
  const int count = operation.count = lua_gettop(L), tape_index = count + 1, list = count + 2;
  if (count > MOST_OPERANDS)
    lcl_invalid(L, "no operation takes more than %d operands, got %d", MOST_OPERANDS, count);
  int first = 0;
  for (int i = count; i > 0; i--) {
    operation.traced[i - 1] = to_traced(L, i);
    first = operation.traced[i - 1] ? i : first;
  }
  Tape *tape = check_usable(L, first ? operation.traced[first - 1] : NULL)->tape;
  lua_getiuservalue(L, first, OWN_TAPE);
  lua_getiuservalue(L, tape_index, OPERANDS);
  lua_pushnil(L);

  luaL_Buffer *key = &operation.key;
  luaL_buffinit(L, key);
  luaL_addchar(key, '\0'); /* unlike the name of any field of a step */
  lcl_key_add_number(key, (uintptr_t)lua_topointer(L, EXTEND));
  for (int i = 0; i < count; i++)
    operation.positions[i] = add_operand(L, key, tape, list, i + 1, operation.traced[i]);

  Mark *last = tape->last, *next = last->likely;
  if (!next || next->key_bytes != luaL_bufflen(key) ||
      memcmp(next->key, luaL_buffaddr(key), next->key_bytes) != 0)
    next = last->likely = find_step(L, tape, &operation);
  tape->last = next;
  /* Each step from here on knows these arguments' layouts, so their positions are key enough. */
  for (int i = 0; i < count; i++)
    if (operation.traced[i] && !operation.traced[i]->mark)
      operation.traced[i]->number = operation.positions[i];
  push_traced(L, tape_index, (Traced){tape, next, .number = ++tape->steps});
  return 1;
}

/* core.recorder(extend) returns an operation on stand-ins. Where the last step has none after it
 * under the key, that calls extend(last, key, meaning, position, meaning, position...). */
static int core_recorder(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_pushvalue(L, TRACED_CLASS);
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

/* The function's results follow the tape. */
static int end_run(lua_State *L, int status, lua_KContext tape_index) {
  (void)status;
  const int result = (int)tape_index + 1, results = lua_gettop(L) - (int)tape_index;
  lua_settop(L, result);
  lcl_reserve_stack(L, 8);
  lua_pushinteger(L, results);
  Traced *traced = results == 1 ? to_traced(L, result) : NULL;
  if (!traced || check_usable(L, traced)->tape != lua_touserdata(L, (int)tape_index)) {
    lua_pushvalue(L, result);
    return 2;
  }
  push_meaning(L, result, traced);
  if (!traced->mark)
    return 2;
  lua_getiuservalue(L, (int)tape_index, OPERANDS);
  check_unchanged(L, traced->tape, lua_gettop(L));
  return 3;
}

/* core.trace(work, tree, count, ...) calls `work` with the first `count` arguments, and a stand-in
 * for each buffer. It returns how many results that gave, what the first stands for, and the list
 * of operands if that is a step. Anything but the run's own stand-ins stands for itself. If an
 * argument is a stand-in already, it calls and returns nothing. */
static int core_trace(lua_State *L) {
  enum { WORK = 1, ROOT, COUNT, GIVEN };
  const lua_Integer count = luaL_checkinteger(L, COUNT);
  luaL_checktype(L, ROOT, LUA_TTABLE);
  luaL_argcheck(L, count >= 0 && count <= lua_gettop(L) - COUNT, COUNT, "not a count of arguments");
  const int tape_index = GIVEN + (int)count, shift = tape_index + 2 - GIVEN;
  lua_settop(L, tape_index - 1);
  lcl_reserve_stack(L, (int)count + 8);

  Mark *root = mark_of(L, ROOT, "", 0);
  Tape *tape = lua_newuserdatauv(L, sizeof *tape, OPERANDS);
  *tape = (Tape){.last = root};
  lua_pushvalue(L, ROOT);
  lua_setiuservalue(L, tape_index, TREE);
  lua_createtable(L, (int)count + 4, 0);
  lua_setiuservalue(L, tape_index, OPERANDS);
  lua_pushvalue(L, TAPE_CLASS);
  lua_setmetatable(L, tape_index);
  lua_toclose(L, tape_index);

  lua_pushvalue(L, WORK);
  for (int index = GIVEN; index < tape_index; index++) {
    const void *buffer = to_instance(L, index, BUFFER_CLASS);
    if (!buffer && to_traced(L, index))
      return 0;
    int same = buffer ? GIVEN : index;
    while (same < index && lua_touserdata(L, same) != buffer)
      same++;
    if (buffer && same == index) {
      push_traced(L, tape_index, (Traced){.tape = tape});
      lua_pushvalue(L, index);
      lua_setiuservalue(L, -2, ARGUMENT);
    } else {
      lua_pushvalue(L, same < index ? same + shift : index);
    }
  }
  lua_callk(L, (int)count, LUA_MULTRET, tape_index, end_run);
  return end_run(L, LUA_OK, tape_index);
}

/* Only a tape has this, and no script can reach one. */
static int tape_close(lua_State *L) {
  Tape *tape = lua_touserdata(L, 1);
  tape->last = NULL;
  return 0;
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
  push_meaning(L, 1, check_usable(L, to_traced(L, 1)));
  return 1;
}

static int traced_close(lua_State *L) {
  Traced *traced = to_traced(L, 1);
  if (!traced)
    lcl_invalid(L, "call methods with a colon");
  if (!traced->mark)
    lcl_invalid(L, "a fused function cannot free its argument; do that outside");
  traced->is_freed = true;
  return 0;
}

/* The stand-in for an argument equals that buffer. */
static int traced_equal(lua_State *L) {
  lua_settop(L, 2);
  for (int index = 1; index <= 2; index++) {
    const Traced *traced = to_traced(L, index);
    if (traced && !traced->mark)
      lua_getiuservalue(L, index, ARGUMENT);
    else
      lua_pushvalue(L, index);
  }
  lua_pushboolean(L, lua_rawequal(L, -1, -2));
  return 1;
}

void lcl_define_tapes(lua_State *L) {
  static const luaL_Reg functions[] = {{"trace", core_trace},
                                       {"recorder", core_recorder},
                                       {"is_traced", core_is_traced},
                                       {"meaning", core_meaning},
                                       {NULL, NULL}};
  static const luaL_Reg of_tape[] = {{"__close", tape_close}, {NULL, NULL}};
  static const luaL_Reg of_traced[] = {
      {"__close", traced_close}, {"__eq", traced_equal}, {NULL, NULL}};
  luaL_newmetatable(L, "lunacl.Traced");
  lua_pushvalue(L, -1);
  luaL_setfuncs(L, of_traced, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "Traced");
  luaL_newlib(L, of_tape);
  luaL_getmetatable(L, LCL_BUFFER);
  luaL_setfuncs(L, functions, 3);
}
