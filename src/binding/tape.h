/* Adding an operation to the tape. */
#ifndef LCL_TAPE_H
#define LCL_TAPE_H

#include "binding/key.h"
#include "binding/pending.h"

enum { MOST_RESULTS = 2 };

/* The core's side of a step. The tree has the step's table under this address, and that keeps this
 * alive as its field `mark`. */
struct Mark {
  Mark *likely; /* the step that last came after this one */
  int written;  /* the position of the operand that it writes to, or 0 */
  int result_count;
  bool is_number;
  bool has_shortcut; /* see core.shortcut */
  int shortcut;
  struct {
    int promise;
    Array array;
  } results[MOST_RESULTS];
  size_t key_bytes;
  char key[];
};

/* The stack's indices of what an operation is made of. */
typedef struct {
  int recorder, buffers; /* the last is their metatable */
  int finalizer_name;    /* the string "__gc" */
  int infer;             /* see core.operation */
  bool writes_first;     /* whether its first operand is written element for element */
} Operation;

/* If the thread is in a compiled function, records the call whose `arguments` are at the bottom of
 * the stack, pushes its results and returns how many they are. Otherwise it returns -1. */
int lcl_record(lua_State *L, const Operation *operation, Call *call, int arguments);

#endif
