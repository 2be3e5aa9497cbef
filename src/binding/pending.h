/* Work that was recorded and has not run.
 *
 * While a compiled function runs, an operation only adds itself to the one open tape, and gives
 * promises: buffers that have no memory yet. Whatever else needs a buffer's elements, or changes
 * them, settles that buffer first. lunacl.compile.tapes has the hooks that do the work. */
#ifndef LCL_PENDING_H
#define LCL_PENDING_H

#include "binding/object.h"

typedef struct Mark Mark;

/* What makes an operation record, for a compiled function. Its user value is the tree of steps. */
typedef struct {
  uint64_t began; /* the state's clock, when the function was last called */
  bool is_narrow; /* whether to record only what depends on the function's arguments */
  Mark *root;
  int operands, promises; /* those of its last tape, for the size of the next */
} Tracer;

typedef struct {
  Mark *last; /* the step that it has come to; NULL if no tape is open */
  const lua_State *thread;
  Tracer *tracer;
  const Device *device;
  uint64_t serial;
  int steps, operands;
  int shared;       /* the position of the first operand that the host application knows too */
  bool has_heirs;   /* whether an operand was freed, and has left it its memory */
  size_t allocated; /* bytes of the buffers that were made meanwhile, which it may be holding */
} Tape;

/* There is one for each state. Its user values are below. */
struct Recorder {
  State *state;
  Tape tape;
  int tracing; /* threads that may be in a compiled function */
  int paused;  /* while lunacl's own Lua code runs for the core */
};

/* Lua's functions; each thread's tracer; a metatable for weak values; and the open tape's tracer,
 * its operands by position, and its promises by number, which it does not keep alive. */
enum { HOOKS = 1, TRACERS, WEAK_VALUES, TRACER, OPERANDS, PROMISES };

/* A promise has its tape's operands as this user value. */
enum { USER_VALUE_TAPE = USER_VALUE_OWN + 1 };

/* Pushes the recorder, which is made on first use. */
Recorder *lcl_push_recorder(lua_State *L);

/* Calls the function under the arguments on top. Operations in it run at once. */
void lcl_call_paused(lua_State *L, int arguments, int results);

/* The same for one of the hooks. */
void lcl_call_hook(lua_State *L, const char *name, int arguments, int results);

/* Runs the open tape, if there is one. */
void lcl_flush(lua_State *L, const State *state);

/* The same if the buffers that a function makes could soon fill the device. lunacl's own do not
 * count. */
void lcl_flush_before_allocating(lua_State *L, Device *device, size_t bytes);

/* Whether the open tape uses the storage. */
bool lcl_is_pending(const Storage *storage);

void lcl_settle_slowly(lua_State *L, int index, bool writes);

/* Makes the buffer at `index` ready to be read, or also written. Lua code may run. */
static inline void lcl_settle(lua_State *L, int index, bool writes) {
  const Storage *storage = lcl_array_at(L, index)->storage;
  if (storage->promise || storage->handle.device->state->recorder->tape.last ||
      (writes && storage->is_watched))
    lcl_settle_slowly(L, index, writes);
}

/* lcl_check_array, for a method that reads the elements or writes them. */
const Array *lcl_check_contents(lua_State *L, bool writes);

/* Lets the tapes that still need the buffer at `index` keep its elements, as it is to be freed. */
void lcl_bequeath(lua_State *L, int index);

#endif
