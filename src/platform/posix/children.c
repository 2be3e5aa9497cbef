#include "platform/children.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron()) /* a shared library cannot link to the variable */

static bool open_pipe(int ends[2]) {
  return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
         fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}
#else
static bool open_pipe(int ends[2]) {
  return pipe2(ends, O_CLOEXEC) == 0;
}
#endif

bool lcl_start_child(Child *child, const char *const *arguments) {
  int ends[2];
  if (!open_pipe(ends))
    return false;
  pid_t id = 0;
  posix_spawn_file_actions_t actions;
  int failure = posix_spawn_file_actions_init(&actions);
  if (!failure) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    failure = posix_spawnp(&id, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
  }
  close(ends[1]);
  if (failure)
    close(ends[0]);
  *child = (Child){.process = id, .output = ends[0]};
  errno = failure;
  return !failure;
}

size_t lcl_read_child(Child *child, char *bytes, size_t most, double seconds) {
  const int milliseconds = (int)(seconds * 1000);
  if (poll(&(struct pollfd){.fd = child->output, .events = POLLIN}, 1, milliseconds) <= 0)
    return 0;
  ssize_t length = read(child->output, bytes, most);
  if (length <= 0)
    poll(NULL, 0, milliseconds);
  return length > 0 ? (size_t)length : 0;
}

bool lcl_child_has_ended(Child *child) {
  int status = 0;
  if (waitpid(child->process, &status, WNOHANG) == 0)
    return false;
  child->code = WEXITSTATUS(status);
  if (WIFSIGNALED(status))
    snprintf(child->crash, sizeof child->crash, "%s", strsignal(WTERMSIG(status)));
  return true;
}

void lcl_kill_child(Child *child) {
  kill(child->process, SIGKILL);
}

void lcl_close_child(Child *child) {
  close(child->output);
}
