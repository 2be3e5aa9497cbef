/* Programs and kernels. */
#include "faults.h"

static cl_program from_source(cl_context context, cl_uint count, const char **strings,
                              const size_t *lengths, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateProgramWithSource, status);
  cl_program program = driver.clCreateProgramWithSource(context, count, strings, lengths, status);
  COUNT(programs, program != NULL);
  COUNT(source_builds, 1);
  return program;
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *lengths, const unsigned char **binaries,
                              cl_int *statuses, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateProgramWithBinary, status);
  cl_program program = driver.clCreateProgramWithBinary(context, count, devices, lengths, binaries,
                                                        statuses, status);
  COUNT(programs, program != NULL);
  COUNT(binary_builds, 1);
  return program;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *data) {
  MAY_FAIL(clBuildProgram);
  return driver.clBuildProgram(program, count, devices, options, notify, data);
}

static cl_int get_program_info(cl_program program, cl_program_info name, size_t size, void *value,
                               size_t *needed) {
  MAY_FAIL(clGetProgramInfo);
  return driver.clGetProgramInfo(program, name, size, value, needed);
}

static cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t size, void *value, size_t *needed) {
  MAY_FAIL(clGetProgramBuildInfo);
  return driver.clGetProgramBuildInfo(program, device, name, size, value, needed);
}

static cl_int release_program(cl_program program) {
  COUNT(programs, -1);
  return driver.clReleaseProgram(program);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateKernel, status);
  cl_kernel kernel = driver.clCreateKernel(program, name, status);
  COUNT(kernels, kernel != NULL);
  return kernel;
}

static cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t size, void *value,
                              size_t *needed) {
  MAY_FAIL(clGetKernelInfo);
  return driver.clGetKernelInfo(kernel, name, size, value, needed);
}

static cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name,
                                size_t size, void *value, size_t *needed) {
  MAY_FAIL(clGetKernelArgInfo);
  return driver.clGetKernelArgInfo(kernel, index, name, size, value, needed);
}

static cl_int get_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                             size_t size, void *value, size_t *needed) {
  MAY_FAIL(clGetKernelWorkGroupInfo);
  cl_int status = driver.clGetKernelWorkGroupInfo(kernel, device, name, size, value, needed);
  if (status == CL_SUCCESS && settings.gpu && name == CL_KERNEL_WORK_GROUP_SIZE &&
      *(size_t *)value > 256)
    *(size_t *)value = 256;
  return status;
}

static cl_int release_kernel(cl_kernel kernel) {
  COUNT(kernels, -1);
  return driver.clReleaseKernel(kernel);
}

void intercept_programs(cl_icd_dispatch *layer) {
  layer->clCreateProgramWithSource = from_source;
  layer->clCreateProgramWithBinary = from_binary;
  layer->clBuildProgram = build;
  layer->clGetProgramInfo = get_program_info;
  layer->clGetProgramBuildInfo = get_build_info;
  layer->clReleaseProgram = release_program;
  layer->clCreateKernel = create_kernel;
  layer->clGetKernelInfo = get_kernel_info;
  layer->clGetKernelArgInfo = get_argument_info;
  layer->clGetKernelWorkGroupInfo = get_group_info;
  layer->clReleaseKernel = release_kernel;
}
