#include "platform/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static const size_t large_page = 2 * LCL_MIB;

char *lcl_with_large_pages(char *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t lead = -(uintptr_t)memory % large_page;
  if (bytes >= lead + large_page)
    madvise(memory + lead, (bytes - lead) / large_page * large_page, MADV_HUGEPAGE);
#else
  (void)bytes;
#endif
  return memory;
}

void *lcl_map_outside_heap(size_t bytes) {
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
  return lcl_with_large_pages(start + lead, bytes);
}

void *lcl_map_secret(size_t bytes) {
  void *memory = lcl_map_outside_heap(bytes);
#if defined(MADV_DONTDUMP) && defined(MADV_DONTFORK)
  if (memory) {
    madvise(memory, bytes, MADV_DONTDUMP);
    madvise(memory, bytes, MADV_DONTFORK);
  }
#endif
  return memory;
}

void lcl_discard(void *memory, size_t bytes) {
  madvise(memory, bytes, MADV_DONTNEED);
}

void lcl_trim_heap(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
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
