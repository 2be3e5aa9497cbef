/* An OpenCL driver that says "stuck" when the loader first calls it, and never comes back. */
#include "base/export.h"

#include <stdio.h>
#include <unistd.h>

LCL_EXPORT void *clGetExtensionFunctionAddress(const char *name) {
  (void)name;
  fputs("stuck\n", stderr);
  fflush(stderr);
  for (;;)
    sleep(1);
}
