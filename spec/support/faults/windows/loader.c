/* Wine's OpenCL.dll takes no layers. So there this library stands in for the loader, by way of
 * LUNACL_OPENCL_LIBRARY, and puts the layer between lunacl and the real one. */
#include "../faults.h"

#include <windows.h>

#undef CL_TARGET_OPENCL_VERSION
#include "platform/opencl.h"

#define FOR_THE_LAYER(X)                                                                           \
  X(clGetCommandQueueInfo)                                                                         \
  X(clGetContextInfo) X(clCreateKernelsInProgram) X(clCreateUserEvent) X(clSetUserEventStatus)

/* Each function that is exported is a jump through its pointer. */
#define EXPORT(name)                                                                               \
  void *to_##name;                                                                                 \
  __asm__(".text\n.globl " #name "\n" #name ": jmp *to_" #name "(%rip)\n"                          \
          ".section .drectve\n.ascii \" -export:" #name "\"\n.text");
LCL_NEEDED_FUNCTIONS(EXPORT)

#define FIND(name) real.name = (void *)GetProcAddress(library, #name);
#define POINT(name) to_##name = (void *)layer->name;

/* This is always the first call. */
static cl_int start(cl_uint most, cl_platform_id *platforms, cl_uint *count) {
  HMODULE library = LoadLibraryA("OpenCL.dll");
  cl_icd_dispatch real = {0};
  LCL_NEEDED_FUNCTIONS(FIND)
  FOR_THE_LAYER(FIND)
  const cl_icd_dispatch *layer = NULL;
  clInitLayer(sizeof real / sizeof(void *), &real, &(cl_uint){0}, &layer);
  LCL_NEEDED_FUNCTIONS(POINT)
  return layer->clGetPlatformIDs(most, platforms, count);
}

__attribute__((constructor)) static void prepare(void) {
  to_clGetPlatformIDs = (void *)start;
}
