/* Running a program that may crash or hang. */
#include "system.h"

#include "base/clock.h"
#include "base/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

enum { MOST_ARGUMENTS = 32, POLL_MILLISECONDS = 20, GRACE_POLLS = 50 };

typedef struct {
  pid_t id;
  int output, status;
  size_t length;
  char text[1 << 16]; /* more than this is dropped */
} Child;

/* Returns 0 or an errno. */
static int start(Child *child, char *const *arguments) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return errno;
  posix_spawn_file_actions_t actions;
  int failure = posix_spawn_file_actions_init(&actions);
  if (!failure) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    failure = posix_spawnp(&child->id, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
  }
  close(ends[1]);
  child->output = ends[0];
  if (failure)
    close(ends[0]);
  return failure;
}

/* Waits briefly for output. Returns whether there was any. */
static bool take_output(Child *child) {
  char piece[4096];
  if (poll(&(struct pollfd){.fd = child->output, .events = POLLIN}, 1, POLL_MILLISECONDS) <= 0)
    return false;
  ssize_t length = read(child->output, piece, sizeof piece);
  if (length <= 0) {
    poll(NULL, 0, POLL_MILLISECONDS);
    return false;
  }
  size_t room = sizeof child->text - child->length,
         kept = (size_t)length < room ? (size_t)length : room;
  memcpy(child->text + child->length, piece, kept);
  child->length += kept;
  return kept > 0;
}

static bool has_ended(Child *child) {
  return waitpid(child->id, &child->status, WNOHANG) != 0;
}

/* system.run(seconds, program, ...) returns all that it printed, then "exit" and its code,
 * "signal" and that signal's name, or "timeout", as also after Ctrl-C. One that is stuck in a
 * driver may outlive even SIGKILL, and is left behind. */
static int system_run(lua_State *L) {
  double deadline = lcl_now() + luaL_checknumber(L, 1);
  char *arguments[MOST_ARGUMENTS + 1] = {(char *)luaL_checkstring(L, 2)};
  luaL_argcheck(L, lua_gettop(L) <= MOST_ARGUMENTS, MOST_ARGUMENTS, "too many");
  for (int index = 3; index <= lua_gettop(L); index++)
    arguments[index - 2] = (char *)luaL_checkstring(L, index);
  Child *child = memset(lua_newuserdatauv(L, sizeof *child, 0), 0, sizeof *child);
  if ((errno = start(child, arguments)))
    return luaL_fileresult(L, 0, arguments[0]);

  bool ended = false;
  while (!(ended = has_ended(child)) && lcl_now() < deadline && !lcl_pending_interrupt(L))
    take_output(child);
  if (!ended)
    kill(child->id, SIGKILL);
  for (int polls = 0; !ended && polls < GRACE_POLLS && !has_ended(child); polls++)
    poll(NULL, 0, POLL_MILLISECONDS);
  while (take_output(child))
    continue;
  close(child->output);

  lua_pushlstring(L, child->text, child->length);
  lua_pushstring(L, !ended ? "timeout" : WIFSIGNALED(child->status) ? "signal" : "exit");
  if (ended && WIFSIGNALED(child->status))
    lua_pushstring(L, strsignal(WTERMSIG(child->status)));
  else
    lua_pushinteger(L, WEXITSTATUS(child->status));
  return 3;
}

void lcl_open_children(lua_State *L) {
  lua_pushcfunction(L, system_run);
  lua_setfield(L, -2, "run");
}
