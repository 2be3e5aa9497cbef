#include "platform/children.h"

#include "platform/threads.h"
#include "platform/windows/unicode.h"

enum { LONGEST_COMMAND = 32767 };

typedef struct {
  size_t length;
  wchar_t units[LONGEST_COMMAND], word[LONGEST_COMMAND];
} Command;

static void add(Command *command, wchar_t unit, size_t times) {
  for (; times > 0; times--, command->length++)
    if (command->length < LONGEST_COMMAND)
      command->units[command->length] = unit;
}

/* As the C library splits a command: a backslash stands for itself, but for those before a quote.
 */
static void add_quoted(Command *command, const wchar_t *word) {
  add(command, L'"', 1);
  for (;; word++) {
    size_t slashes = wcsspn(word, L"\\");
    word += slashes;
    add(command, L'\\', *word == L'"' ? 2 * slashes + 1 : *word ? slashes : 2 * slashes);
    if (!*word)
      break;
    add(command, *word, 1);
  }
  add(command, L'"', 1);
}

static bool join(Command *command, const char *const *arguments) {
  for (command->length = 0; *arguments; arguments++) {
    if (!lcl_widen(*arguments, command->word, LONGEST_COMMAND))
      return false;
    add_quoted(command, command->word);
    add(command, arguments[1] ? L' ' : L'\0', 1);
  }
  errno = E2BIG;
  return command->length <= LONGEST_COMMAND;
}

static bool launch(Child *child, wchar_t *command) {
  SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
  HANDLE ours = NULL, theirs = NULL;
  if (!lcl_with_errno(CreatePipe(&ours, &theirs, &inherited, 1 << 16)))
    return false;
  SetHandleInformation(ours, HANDLE_FLAG_INHERIT, 0);
  STARTUPINFOW start = {.cb = sizeof start,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .hStdInput =
                            CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                        &inherited, OPEN_EXISTING, 0, NULL),
                        .hStdOutput = theirs,
                        .hStdError = theirs};
  PROCESS_INFORMATION process;
  /* The child inherits this mode. Without it, a crash would wait for a click. */
  UINT mode = SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  bool started = lcl_with_errno(
      CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &start, &process));
  SetErrorMode(mode);
  CloseHandle(start.hStdInput);
  CloseHandle(theirs);
  CloseHandle(started ? process.hThread : ours);
  if (started)
    *child = (Child){.process = process.hProcess, .output = ours};
  return started;
}

bool lcl_start_child(Child *child, const char *const *arguments) {
  Command *command = malloc(sizeof *command);
  bool started = command && join(command, arguments) && launch(child, command->units);
  free(command);
  return started;
}

/* A pipe with no name cannot be waited for. */
size_t lcl_read_child(Child *child, char *bytes, size_t most, double seconds) {
  HANDLE output = child->output;
  DWORD waiting = 0, got = 0;
  if (PeekNamedPipe(output, NULL, 0, NULL, &waiting, NULL) && waiting > 0)
    ReadFile(output, bytes, (DWORD)lcl_min(most, waiting), &got, NULL);
  else
    lcl_nap(seconds);
  return got;
}

/* A crash leaves its exception as the exit code. */
bool lcl_child_has_ended(Child *child) {
  DWORD code = 0;
  if (WaitForSingleObject(child->process, 0) == WAIT_TIMEOUT)
    return false;
  GetExitCodeProcess(child->process, &code);
  child->code = (int)code;
  if (code >> 28 == 0xC)
    snprintf(child->crash, sizeof child->crash, "exception 0x%08lX%s", code,
             code == EXCEPTION_ACCESS_VIOLATION ? " (access violation)" : "");
  return true;
}

void lcl_kill_child(Child *child) {
  TerminateProcess(child->process, 1);
}

void lcl_close_child(Child *child) {
  CloseHandle(child->output);
  CloseHandle(child->process);
}
