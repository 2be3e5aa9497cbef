#include "platform/threads.h"

#include "platform/windows/unicode.h"

bool lcl_start_thread(pthread_t *thread, void *(*run)(void *), void *data) {
  return pthread_create(thread, NULL, run, data) == 0;
}

int lcl_core_count(void) {
  DWORD_PTR allowed = 0, all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed)
    return __builtin_popcountll(allowed);
  return (int)lcl_max(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1); /* with over 64 of them */
}

/* Sleep takes whole ticks of 16 ms. Windows 10 has finer timers. */
void lcl_nap(double seconds) {
  enum { HIGH_RESOLUTION = 2 };
  if (seconds <= 0) {
    SwitchToThread();
    return;
  }
  HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
  LARGE_INTEGER due = {.QuadPart = -1 - (LONGLONG)(seconds * 1e7)};
  if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
    WaitForSingleObject(timer, INFINITE);
  else
    Sleep(1 + (DWORD)(seconds * 1000));
  if (timer)
    CloseHandle(timer);
}
