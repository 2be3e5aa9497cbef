/* Forks, signals, the heap and a pseudo-terminal. */
#include "../harness.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* fork() returns the child's id, or 0 in the child. */
static int fork_process(lua_State *L) {
  fflush(NULL);
  lua_pushinteger(L, fork());
  return 1;
}

/* wait(id) returns the exit code, or minus the signal. */
static int wait_for(lua_State *L) {
  int status = 0;
  waitpid((pid_t)luaL_checkinteger(L, 1), &status, 0);
  lua_pushinteger(L, WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
  return 1;
}

/* exit(code) runs no handlers, as befits a forked child. */
static int exit_at_once(lua_State *L) {
  _exit((int)luaL_checkinteger(L, 1));
}

/* kill(signal, id), by default of this process. */
static int send_signal(lua_State *L) {
  kill((pid_t)luaL_optinteger(L, 2, getpid()), (int)luaL_checkinteger(L, 1));
  return 0;
}

static void ignore(int number) {
  (void)number;
}

/* catch_signal(number) installs a handler, as a host would. */
static int catch_signal(lua_State *L) {
  signal((int)luaL_checkinteger(L, 1), ignore);
  return 0;
}

/* handler(number) returns the address of the one in place. */
static int handler(lua_State *L) {
  struct sigaction action;
  sigaction((int)luaL_checkinteger(L, 1), NULL, &action);
  lua_pushfstring(L, "%p", *(void **)&action.sa_handler);
  return 1;
}

/* become(user) gives up root's rights over files, if the process has them. */
static int become(lua_State *L) {
  uid_t user = (uid_t)luaL_checkinteger(L, 1);
  lua_pushboolean(L, geteuid() != 0 || (setegid(user) == 0 && seteuid(user) == 0));
  return 1;
}

/* start_in_terminal(command) returns the terminal's descriptor, and the shell's id. */
static int start_in_terminal(lua_State *L) {
  const char *command = luaL_checkstring(L, 1);
  int terminal = -1;
  pid_t child = forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 100});
  if (child == 0) {
    signal(SIGINT, SIG_DFL);
    execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(127);
  }
  if (child < 0)
    return luaL_error(L, "no pseudo-terminal");
  fcntl(terminal, F_SETFD, FD_CLOEXEC);
  lua_pushinteger(L, terminal);
  lua_pushinteger(L, child);
  return 2;
}

/* converse(descriptor, keys, seconds) types, and returns what then shows; nil once it is closed. */
static int converse(lua_State *L) {
  int terminal = (int)luaL_checkinteger(L, 1);
  size_t length = 0;
  const char *keys = luaL_checklstring(L, 2, &length);
  char shown[4096];
  ssize_t count = length > 0 && write(terminal, keys, length) < 0 ? -1 : 0;
  if (count == 0 &&
      poll(&(struct pollfd){terminal, POLLIN, 0}, 1, (int)(luaL_checknumber(L, 3) * 1000)) > 0)
    count = read(terminal, shown, sizeof shown);
  if (count < 0) {
    close(terminal);
    return 0;
  }
  lua_pushlstring(L, shown, (size_t)count);
  return 1;
}

/* The bytes that malloc has handed out. */
static int heap_in_use(lua_State *L) {
  struct mallinfo2 heap = mallinfo2();
  lua_pushinteger(L, (lua_Integer)heap.uordblks + (lua_Integer)heap.hblkhd);
  return 1;
}

void open_processes(lua_State *L) {
  static const luaL_Reg functions[] = {{"fork", fork_process},
                                       {"wait", wait_for},
                                       {"exit", exit_at_once},
                                       {"kill", send_signal},
                                       {"catch_signal", catch_signal},
                                       {"handler", handler},
                                       {"become", become},
                                       {"start_in_terminal", start_in_terminal},
                                       {"converse", converse},
                                       {"heap_in_use", heap_in_use},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
