/* An OpenCL driver that says "stuck" when the loader first calls it, and never comes back. */
#include <stdio.h>
#include <unistd.h>

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *name) {
  (void)name;
  fputs("stuck\n", stderr);
  for (;;)
    pause();
}
