/* The memory and the cores that this process may use. */
#include "platform/linux/available.h"

#include "platform/host_memory.h"
#include "platform/threads.h"

#include <limits.h>
#include <sched.h>
#include <unistd.h>

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_MAX];
  int length = snprintf(path, sizeof path, "%s/%s", folder, name);
  return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* The number after `label` at the start of a line. cgroup v2's "max" counts as none. */
static size_t read_number(const char *folder, const char *name, const char *label, size_t missing) {
  FILE *file = open_in(folder, name);
  if (!file)
    return missing;
  size_t number = missing, label_length = strlen(label);
  char line[256];
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, label, label_length) != 0)
      continue;
    char *end = NULL;
    unsigned long long value = strtoull(line + label_length, &end, 10);
    if (end != line + label_length && value < SIZE_MAX)
      number = (size_t)value;
    break;
  }
  fclose(file);
  return number;
}

static size_t memory_left(const char *folder, const char *limit_file, const char *usage_file,
                          const char *reclaimable) {
  size_t limit = read_number(folder, limit_file, "", SIZE_MAX);
  if (limit == SIZE_MAX)
    return SIZE_MAX;
  size_t usage = read_number(folder, usage_file, "", 0);
  usage -= lcl_min(usage, read_number(folder, "memory.stat", reclaimable, 0));
  return limit - lcl_min(limit, usage);
}

/* What one group allows, or SIZE_MAX. */
typedef size_t Allowance(const char *folder, int version);

static size_t memory_allowance(const char *folder, int version) {
  if (version == 2)
    return memory_left(folder, "memory.max", "memory.current", "inactive_file ");
  return memory_left(folder, "memory.limit_in_bytes", "memory.usage_in_bytes",
                     "total_inactive_file ");
}

/* A quota is the processor time that the group may use in each period. Part of a core counts as
 * one. Version 1 writes no quota as -1, which is past any number that is read. */
static size_t core_allowance(const char *folder, int version) {
  size_t quota = read_number(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", "", SIZE_MAX);
  if (quota == SIZE_MAX)
    return SIZE_MAX;
  char before_period[32];
  snprintf(before_period, sizeof before_period, "%zu ", quota);
  size_t period = version == 2 ? read_number(folder, "cpu.max", before_period, 0)
                               : read_number(folder, "cpu.cfs_period_us", "", 0);
  return quota && period ? (quota - 1) / period + 1 : SIZE_MAX;
}

/* Every ancestor's limit applies. In a container the deeper folders may not exist. */
static size_t least_in_hierarchy(const char *root, const char *controller, const char *group,
                                 Allowance *allowance) {
  const int version = *controller ? 1 : 2;
  char folder[PATH_MAX];
  int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controller, group);
  if (length >= (int)sizeof folder)
    return SIZE_MAX;
  char *group_start = folder + length - strlen(group);
  size_t least = allowance(folder, version);
  for (char *slash = NULL; (slash = strrchr(group_start, '/'));) {
    *slash = '\0';
    least = lcl_min(least, allowance(folder, version));
  }
  return least;
}

/* Whether a list such as "cpu,cpuacct" has that controller. */
static bool lists(char *controllers, const char *controller) {
  for (const char *name = NULL; (name = strsep(&controllers, ","));)
    if (strcmp(name, controller) == 0)
      return true;
  return false;
}

static size_t least_in_cgroups(const char *root, const char *controller, Allowance *allowance) {
  FILE *file = open_in(root, "proc/self/cgroup");
  if (!file)
    return SIZE_MAX;
  size_t least = SIZE_MAX;
  char line[PATH_MAX]; /* "ID:CONTROLLERS:GROUP"; version 2 names no controllers */
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
      continue;
    *group++ = '\0';
    const char *hierarchy = *controllers ? controller : "";
    if (lists(controllers, hierarchy))
      least = lcl_min(least, least_in_hierarchy(root, hierarchy, group, allowance));
  }
  fclose(file);
  return least;
}

size_t lcl_host_memory_available(const char *root) {
  size_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", SIZE_MAX);
  return lcl_min(kibibytes > SIZE_MAX / 1024 ? SIZE_MAX : kibibytes * 1024,
                 least_in_cgroups(root, "memory", memory_allowance));
}

size_t lcl_core_quota(const char *root) {
  return least_in_cgroups(root, "cpu", core_allowance);
}

static size_t cores_in_reach(void) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0)
    return (size_t)CPU_COUNT(&cores);
  long online = sysconf(_SC_NPROCESSORS_ONLN); /* on a machine too large for that set */
  return online > 0 ? (size_t)online : 1;
}

int lcl_core_count(void) {
  return (int)lcl_min(cores_in_reach(), lcl_core_quota(""));
}
