/* How much more memory the system will let this process have. */
#ifndef LCL_HOST_MEMORY_H
#define LCL_HOST_MEMORY_H

#include "base.h"

/* The least of what the machine has available and what each cgroup around the process has left;
 * SIZE_MAX if none of that is known. `root` is the folder that holds proc and sys: "" for "/". */
size_t lcl_host_memory_available(const char *root);

#endif
