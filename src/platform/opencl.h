/* OpenCL's functions, which are all looked up at run time. So lunacl loads on a machine with no
 * OpenCL, and works with a loader that has only those of 1.2. */
#ifndef LCL_OPENCL_H
#define LCL_OPENCL_H

#include "base/base.h"

/* clang-format off */
#define LCL_NEEDED_FUNCTIONS(X) \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) \
  X(clGetExtensionFunctionAddressForPlatform) \
  X(clCreateContext) X(clReleaseContext) X(clCreateCommandQueue) X(clReleaseCommandQueue) \
  X(clCreateBuffer) X(clCreateSubBuffer) X(clGetMemObjectInfo) X(clRetainMemObject) \
  X(clReleaseMemObject) X(clSetMemObjectDestructorCallback) \
  X(clCreateImage) X(clGetSupportedImageFormats) X(clCreateSampler) X(clReleaseSampler) \
  X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clGetProgramInfo) \
  X(clGetProgramBuildInfo) X(clRetainProgram) X(clReleaseProgram) \
  X(clCreateKernel) X(clGetKernelInfo) X(clGetKernelArgInfo) X(clGetKernelWorkGroupInfo) \
  X(clSetKernelArg) X(clReleaseKernel) \
  X(clEnqueueNDRangeKernel) X(clEnqueueFillBuffer) X(clEnqueueCopyBuffer) X(clEnqueueReadBuffer) \
  X(clEnqueueWriteBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) X(clEnqueueFillImage) \
  X(clEnqueueCopyBufferToImage) X(clEnqueueCopyImageToBuffer) X(clEnqueueMarkerWithWaitList) \
  X(clEnqueueReadImage) X(clEnqueueWriteImage) X(clEnqueueBarrierWithWaitList) X(clFlush) \
  X(clFinish) X(clWaitForEvents) X(clGetEventInfo) X(clGetEventProfilingInfo) X(clRetainEvent) \
  X(clReleaseEvent)

#define LCL_SVM_FUNCTIONS(X) \
  X(clSVMAlloc) X(clSVMFree) X(clSetKernelArgSVMPointer) X(clEnqueueSVMMemFill) X(clEnqueueSVMMemcpy)
/* clang-format on */

#define LCL_POINTER_TO(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct {
  LCL_NEEDED_FUNCTIONS(LCL_POINTER_TO)
  LCL_SVM_FUNCTIONS(LCL_POINTER_TO)
  LCL_POINTER_TO(clCreateProgramWithIL) /* may be NULL */
  bool has_svm;                         /* and else those are NULL */
} OpenCL;

/* One for the process, as the loader is. It does not change once it is filled. */
extern OpenCL lcl_api;

/* Fills that in, the first time. Returns NULL, or why there is no OpenCL. */
const char *lcl_load_opencl(void);

#endif
