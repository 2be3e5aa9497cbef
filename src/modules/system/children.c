/* Running a program that may crash or hang. */
#include "system.h"

#include "base/interrupt.h"
#include "platform/children.h"
#include "platform/threads.h"

enum { MOST_ARGUMENTS = 32, GRACE_POLLS = 50 };

static const double poll_seconds = 0.02;

typedef struct {
  size_t length;
  char text[1 << 16]; /* more than this is dropped */
} Output;

/* Waits briefly for output. Returns whether it kept any. */
static bool take_output(Child *child, Output *output) {
  char piece[4096];
  size_t length = lcl_read_child(child, piece, sizeof piece, poll_seconds);
  size_t kept = lcl_min(length, sizeof output->text - output->length);
  memcpy(output->text + output->length, piece, kept);
  output->length += kept;
  return kept > 0;
}

/* system.run(seconds, program, ...) returns all that it printed, then "exit" and its code,
 * "signal" and the name of that or of its exception, or "timeout", as also after Ctrl-C. One that
 * is stuck in a driver may outlive being killed, and is left behind. */
static int system_run(lua_State *L) {
  double deadline = lcl_now() + luaL_checknumber(L, 1);
  const char *arguments[MOST_ARGUMENTS + 1] = {luaL_checkstring(L, 2)};
  luaL_argcheck(L, lua_gettop(L) <= MOST_ARGUMENTS, MOST_ARGUMENTS, "too many");
  for (int index = 3; index <= lua_gettop(L); index++)
    arguments[index - 2] = luaL_checkstring(L, index);
  Output *output = lua_newuserdatauv(L, sizeof *output, 0);
  output->length = 0;
  Child child;
  if (!lcl_start_child(&child, arguments))
    return lcl_failure(L);

  bool ended = false;
  while (!(ended = lcl_child_has_ended(&child)) && lcl_now() < deadline &&
         !lcl_pending_interrupt(L))
    take_output(&child, output);
  if (!ended)
    lcl_kill_child(&child);
  for (int polls = 0; !ended && polls < GRACE_POLLS && !lcl_child_has_ended(&child); polls++)
    lcl_nap(poll_seconds);
  while (take_output(&child, output))
    continue;
  lcl_close_child(&child);

  lua_pushlstring(L, output->text, output->length);
  lua_pushstring(L, !ended ? "timeout" : child.crash[0] ? "signal" : "exit");
  if (ended && child.crash[0])
    lua_pushstring(L, child.crash);
  else
    lua_pushinteger(L, child.code);
  return 3;
}

void lcl_open_children(lua_State *L) {
  lua_pushcfunction(L, system_run);
  lua_setfield(L, -2, "run");
}
