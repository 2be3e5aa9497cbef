/* The memory and the cores that this process may use. */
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

typedef struct {
  const char *mount, *limit, *usage, *reclaimable;
} Hierarchy;

static const Hierarchy version_1 = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                    "memory.usage_in_bytes", "total_inactive_file "};
static const Hierarchy version_2 = {"/sys/fs/cgroup", "memory.max", "memory.current",
                                    "inactive_file "};

static size_t group_headroom(const char *folder, const Hierarchy *files) {
  size_t limit = read_number(folder, files->limit, "", SIZE_MAX);
  if (limit == SIZE_MAX)
    return SIZE_MAX;
  size_t usage = read_number(folder, files->usage, "", 0);
  usage -= lcl_min(usage, read_number(folder, "memory.stat", files->reclaimable, 0));
  return limit - lcl_min(limit, usage);
}

/* Every ancestor's limit applies. In a container the deeper folders may not exist. */
static size_t hierarchy_headroom(const char *root, const Hierarchy *files, const char *group) {
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s%s%s", root, files->mount, group) >= (int)sizeof folder)
    return SIZE_MAX;
  char *group_start = folder + strlen(root) + strlen(files->mount);
  size_t headroom = group_headroom(folder, files);
  for (char *slash = NULL; (slash = strrchr(group_start, '/'));) {
    *slash = '\0';
    headroom = lcl_min(headroom, group_headroom(folder, files));
  }
  return headroom;
}

static size_t cgroup_headroom(const char *root) {
  FILE *file = open_in(root, "proc/self/cgroup");
  if (!file)
    return SIZE_MAX;
  size_t headroom = SIZE_MAX;
  char line[PATH_MAX]; /* "ID:CONTROLLERS:GROUP"; version 2 names no controllers */
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
      continue;
    *group++ = '\0';
    if (!*controllers || strstr(controllers, "memory"))
      headroom = lcl_min(headroom,
                         hierarchy_headroom(root, *controllers ? &version_1 : &version_2, group));
  }
  fclose(file);
  return headroom;
}

size_t lcl_host_memory_available(const char *root) {
  size_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", SIZE_MAX);
  return lcl_min(kibibytes > SIZE_MAX / 1024 ? SIZE_MAX : kibibytes * 1024, cgroup_headroom(root));
}

int lcl_core_count(void) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0)
    return CPU_COUNT(&cores);
  long online = sysconf(_SC_NPROCESSORS_ONLN); /* on a machine too large for that set */
  return online > 0 ? (int)online : 1;
}
