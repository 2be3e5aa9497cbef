#include "platform/process.h"

#include "platform/threads.h"
#include "platform/windows/unicode.h"

#include <bcrypt.h>
#include <shellapi.h>

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

void lcl_process_load_drivers(void (*load)(void *data), void *data) {
  /* lua_close unloads C modules. This one must stay, since its threads may outlive that. */
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     (const wchar_t *)&loading, &(HMODULE){NULL});
  DWORD mode = 0; /* or a driver that lacks a library would wait for a click */
  SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
  pthread_mutex_lock(&loading);
  load(data);
  pthread_mutex_unlock(&loading);
  SetThreadErrorMode(mode, NULL);
}

bool lcl_process_can_load_drivers(void) {
  return true;
}

bool lcl_process_forked(void) {
  return false;
}

long lcl_process_id(void) {
  return (long)GetCurrentProcessId();
}

const char *lcl_getenv(const char *name, char *value) {
  wchar_t wide_name[256], wide[LCL_PATH_SIZE] = L"";
  if (!lcl_widen(name, wide_name, LCL_COUNT(wide_name)))
    return NULL;
  SetLastError(ERROR_SUCCESS);
  DWORD length = GetEnvironmentVariableW(wide_name, wide, LCL_PATH_SIZE);
  bool is_set = length < LCL_PATH_SIZE && GetLastError() != ERROR_ENVVAR_NOT_FOUND;
  return is_set && lcl_narrow(wide, value, LCL_PATH_SIZE) ? value : NULL;
}

bool lcl_unicode_argument(int from_end, char *word) {
  int count = 0;
  wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
  bool is_known = words && from_end >= 1 && from_end <= count &&
                  lcl_narrow(words[count - from_end], word, LCL_PATH_SIZE);
  LocalFree(words);
  return is_known;
}

bool lcl_random_bytes(char *bytes, size_t count) {
  errno = EIO;
  for (size_t done = 0; done < count; done += LCL_MIB)
    if (BCryptGenRandom(NULL, (PUCHAR)bytes + done, (ULONG)lcl_min(count - done, LCL_MIB),
                        BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0)
      return false;
  return true;
}

bool lcl_terminal_size(bool of_errors, int *columns, int *rows) {
  HANDLE console = GetStdHandle(of_errors ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE);
  CONSOLE_SCREEN_BUFFER_INFO screen;
  DWORD mode = 0;
  if (!GetConsoleMode(console, &mode) || !GetConsoleScreenBufferInfo(console, &screen) ||
      !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
    return false;
  *columns = screen.srWindow.Right - screen.srWindow.Left + 1;
  *rows = screen.srWindow.Bottom - screen.srWindow.Top + 1;
  return true;
}

/* ExitProcess would wait for a driver that is stuck while it loads. */
static BOOL WINAPI end_at_once(DWORD event) {
  enum { AFTER_CTRL_C = 130 };
  return event == CTRL_C_EVENT && TerminateProcess(GetCurrentProcess(), AFTER_CTRL_C);
}

void lcl_run_abruptly(void (*work)(void *data), void *data) {
  SetConsoleCtrlHandler(end_at_once, TRUE);
  work(data);
  SetConsoleCtrlHandler(end_at_once, FALSE);
}
