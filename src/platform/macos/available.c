/* The memory and the cores that this process may use. */
#include "platform/host_memory.h"
#include "platform/threads.h"

#include <sys/sysctl.h>
#include <unistd.h>

/* The level is the percentage that is free or can be made so, as `memory_pressure` shows it. */
size_t lcl_host_memory_available(const char *root) {
  (void)root;
  uint64_t total = 0;
  unsigned level = 0;
  if (sysctlbyname("hw.memsize", &total, &(size_t){sizeof total}, NULL, 0) != 0)
    return SIZE_MAX;
  if (sysctlbyname("kern.memorystatus_level", &level, &(size_t){sizeof level}, NULL, 0) != 0 ||
      !level)
    return (size_t)total;
  return (size_t)(total / 100 * level);
}

int lcl_core_count(void) {
  long online = sysconf(_SC_NPROCESSORS_ONLN);
  return online > 0 ? (int)online : 1;
}
