/* The host's memory: how much more this process may have, and in what pages. */
#ifndef LCL_HOST_MEMORY_H
#define LCL_HOST_MEMORY_H

#include "base/base.h"

/* The least of what the machine has available and what each cgroup around the process has left;
 * SIZE_MAX if none of that is known. On Linux, `root` holds proc and sys: "" for "/". */
size_t lcl_host_memory_available(const char *root);

/* Asks for large pages under fresh memory, whose page faults take much of a large read's time. */
char *lcl_with_large_pages(char *memory, size_t bytes);

/* Fresh memory, or NULL. On Linux it is in large pages, and neither a core dump nor a forked child
 * gets it. */
void *lcl_map_secret(size_t bytes);

/* Fresh memory, on Linux in large pages. NULL if there is none, and on a system whose malloc gives
 * large blocks back by itself. */
void *lcl_map_outside_heap(size_t bytes);

/* Gives the system the pages of such memory, whose addresses stay valid. */
void lcl_discard(void *memory, size_t bytes);

/* Has malloc give the system the free pages that it keeps. No setting of it changes. */
void lcl_trim_heap(void);

/* Has the system provide those pages at once, which is quicker than a fault for each. */
void lcl_populate(void *memory, size_t bytes);

void lcl_unmap(void *memory, size_t bytes);

#endif
