#include "platform/host_memory.h"

#include "platform/windows/unicode.h"

size_t lcl_host_memory_available(const char *root) {
  (void)root;
  MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
  if (!GlobalMemoryStatusEx(&memory))
    return SIZE_MAX;
  return lcl_min(memory.ullAvailPhys, memory.ullAvailPageFile); /* which is what can be committed */
}

/* Large pages need a privilege that users do not have. */
char *lcl_with_large_pages(char *memory, size_t bytes) {
  (void)bytes;
  return memory;
}

void *lcl_map_secret(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

/* The heap gives each block of more than a megabyte its own pages. */
void *lcl_map_outside_heap(size_t bytes) {
  (void)bytes;
  return NULL;
}

void lcl_discard(void *memory, size_t bytes) {
  (void)memory, (void)bytes;
}

void lcl_trim_heap(void) {}

void lcl_populate(void *memory, size_t bytes) {
  (void)memory, (void)bytes; /* each page comes with its own fault */
}

void lcl_unmap(void *memory, size_t bytes) {
  (void)bytes;
  VirtualFree(memory, 0, MEM_RELEASE);
}
