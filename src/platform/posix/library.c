#include "platform/library.h"

#include <dlfcn.h>

void *lcl_load_library(const char *name, Text *problem) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    lcl_text_add(problem, "%s", dlerror());
  return library;
}

void *lcl_find_function(void *library, const char *name) {
  return dlsym(library ? library : RTLD_DEFAULT, name);
}
