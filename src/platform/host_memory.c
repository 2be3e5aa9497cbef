#include "platform/host_memory.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t large_page = 2 * LCL_MIB;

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

char *lcl_with_large_pages(char *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t lead = -(uintptr_t)memory % large_page;
  if (bytes >= lead + large_page)
    madvise(memory + lead, (bytes - lead) / large_page * large_page, MADV_HUGEPAGE);
#endif
  return memory;
}

void *lcl_map_secret(size_t bytes) {
  /* Only an aligned stretch gets a large page, so this maps more and gives the ends back. */
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), whole = (bytes + page - 1) / page * page;
  const size_t spare = bytes >= large_page ? large_page : 0;
  char *start =
      mmap(NULL, whole + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  const size_t lead = spare ? -(uintptr_t)start % large_page : 0;
  if (lead > 0)
    munmap(start, lead);
  if (spare > lead)
    munmap(start + lead + whole, spare - lead);
#if defined(MADV_DONTDUMP) && defined(MADV_DONTFORK)
  madvise(start + lead, whole, MADV_DONTDUMP);
  madvise(start + lead, whole, MADV_DONTFORK);
#endif
  return lcl_with_large_pages(start + lead, bytes);
}

void lcl_populate(void *memory, size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  const size_t lead = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
  madvise((char *)memory - lead, lead + bytes, MADV_POPULATE_WRITE);
#else
  (void)memory, (void)bytes;
#endif
}

void lcl_unmap(void *memory, size_t bytes) {
  munmap(memory, bytes);
}

void lcl_wipe(void *memory, size_t bytes) {
  static void *(*const volatile set)(void *, int, size_t) = memset;
  set(memory, 0, bytes);
}
