/* Shared libraries. They stay loaded: few drivers survive being unloaded. */
#ifndef LCL_LIBRARY_H
#define LCL_LIBRARY_H

#include "base/text.h"

/* By its name or its path. Returns NULL, and adds to `problem`, if it does not load. */
void *lcl_load_library(const char *name, Text *problem);

/* NULL if it has none. With no library it looks among the process's own, where the system can. */
void *lcl_find_function(void *library, const char *name);

#endif
