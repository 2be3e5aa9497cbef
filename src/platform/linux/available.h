/* What only Linux limits. */
#ifndef LCL_AVAILABLE_H
#define LCL_AVAILABLE_H

#include <stddef.h>

/* The least CPU quota of the cgroups around the process, in cores; SIZE_MAX if they have none.
 * `root` holds proc and sys: "" for "/". */
size_t lcl_core_quota(const char *root);

#endif
