/* The host's memory: how much more this process may have, and in what pages. */
#ifndef LCL_HOST_MEMORY_H
#define LCL_HOST_MEMORY_H

#include "base/base.h"

/* The least of what the machine has available and what each cgroup around the process has left;
 * SIZE_MAX if none of that is known. `root` is the folder that holds proc and sys: "" for "/". */
size_t lcl_host_memory_available(const char *root);

/* Asks for large pages under fresh memory, whose page faults take much of a large read's time. */
char *lcl_with_large_pages(char *memory, size_t bytes);

#endif
