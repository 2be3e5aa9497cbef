/* A device that allows a kernel few bytes of arguments, as AMD's allow 1,024. */
#include "faults.h"

enum { MOST_KERNELS = 256, MOST_PARAMETERS = 256 };

static cl_icd_dispatch below;

OWN_SETTING(max_parameter_size)

/* A kernel keeps its arguments from one launch to the next. */
typedef struct {
  cl_kernel kernel;
  size_t sizes[MOST_PARAMETERS];
} Arguments;

static Arguments known[MOST_KERNELS];

static Arguments *find(cl_kernel kernel) {
  for (size_t i = 0; i < MOST_KERNELS; i++)
    if (known[i].kernel == kernel)
      return &known[i];
  return NULL;
}

static bool fits(cl_kernel kernel, cl_uint index, size_t size) {
  static size_t next;
  Arguments *arguments = find(kernel);
  if (!arguments) {
    arguments = &known[next++ % MOST_KERNELS];
    *arguments = (Arguments){.kernel = kernel};
  }
  if (index >= MOST_PARAMETERS)
    return false;
  arguments->sizes[index] = size;
  size_t total = 0;
  for (cl_uint i = 0; i <= index; i++)
    total += arguments->sizes[i];
  return total <= (size_t)max_parameter_size;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  if (max_parameter_size && !fits(kernel, index, value ? size : sizeof(void *)))
    return CL_INVALID_ARG_SIZE;
  return below.clSetKernelArg(kernel, index, size, value);
}

static cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void *pointer) {
  if (max_parameter_size && !fits(kernel, index, sizeof pointer))
    return CL_INVALID_ARG_SIZE;
  return below.clSetKernelArgSVMPointer(kernel, index, pointer);
}

static cl_int release_kernel(cl_kernel kernel) {
  Arguments *arguments = max_parameter_size ? find(kernel) : NULL;
  if (arguments)
    arguments->kernel = NULL;
  return below.clReleaseKernel(kernel);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *needed) {
  cl_int status = below.clGetDeviceInfo(device, name, size, value, needed);
  if (status == CL_SUCCESS && value && name == CL_DEVICE_MAX_PARAMETER_SIZE && max_parameter_size)
    *(size_t *)value = (size_t)max_parameter_size;
  return status;
}

OWN_CALLS(layer) {
  layer->clSetKernelArg = set_argument;
  layer->clSetKernelArgSVMPointer = set_svm_argument;
  layer->clReleaseKernel = release_kernel;
  layer->clGetDeviceInfo = get_device_info;
}
