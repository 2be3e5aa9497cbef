/* Programs and kernels. */
#include "faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns NULL if the source is left as it is. lunacl gives one string, which ends in a NUL. */
static char *miscompiled(const char *source) {
  const Miscompilation *own = &miscompilation;
  const char *found =
      own->from[0] && strstr(source, own->marker) ? strstr(source, own->from) : NULL;
  size_t size = strlen(source) + sizeof own->to;
  char *changed = found ? malloc(size) : NULL;
  if (changed)
    snprintf(changed, size, "%.*s%s%s", (int)(found - source), source, own->to,
             found + strlen(own->from));
  COUNT(miscompiled, changed != NULL);
  return changed;
}

static cl_program from_source(cl_context context, cl_uint count, const char **strings,
                              const size_t *lengths, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateProgramWithSource, status);
  char *changed = miscompiled(strings[0]);
  cl_program program =
      driver.clCreateProgramWithSource(context, count, changed ? (const char **)&changed : strings,
                                       changed ? NULL : lengths, status);
  free(changed);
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

static cl_program from_il(cl_context context, const void *module, size_t bytes, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateProgramWithIL, status);
  cl_program program = driver.clCreateProgramWithIL(context, module, bytes, status);
  COUNT(programs, program != NULL);
  return program;
}

static bool has_kernel_without_parameters(cl_program program) {
  cl_kernel kernels[16];
  cl_uint count = 0;
  bool found = false;
  driver.clCreateKernelsInProgram(program, 16, kernels, &count);
  for (cl_uint i = 0; i < count; i++) {
    cl_uint parameters = 0;
    driver.clGetKernelInfo(kernels[i], CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, NULL);
    driver.clReleaseKernel(kernels[i]);
    found |= parameters == 0;
  }
  return found;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *data) {
  MAY_FAIL(clBuildProgram);
  cl_int status = driver.clBuildProgram(program, count, devices, options, notify, data);
  bool refused = status == CL_SUCCESS && options &&
                 ((settings.bad_optimiser && !strstr(options, "-cl-opt-disable")) ||
                  (settings.nvidia && strstr(options, "-cl-kernel-arg-info") &&
                   has_kernel_without_parameters(program)));
  return refused ? CL_BUILD_PROGRAM_FAILURE : status;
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

static cl_int retain_program(cl_program program) {
  MAY_FAIL(clRetainProgram);
  COUNT(programs, 1);
  return driver.clRetainProgram(program);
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
  size_t most = settings.kernel_group ? (size_t)settings.kernel_group : 256;
  if (status == CL_SUCCESS && settings.gpu && name == CL_KERNEL_WORK_GROUP_SIZE &&
      *(size_t *)value > most)
    *(size_t *)value = most;
  return status;
}

static cl_int release_kernel(cl_kernel kernel) {
  COUNT(kernels, -1);
  forget_arguments(kernel);
  return driver.clReleaseKernel(kernel);
}

void intercept_programs(cl_icd_dispatch *layer) {
  layer->clCreateProgramWithSource = from_source;
  layer->clCreateProgramWithBinary = from_binary;
  layer->clCreateProgramWithIL = from_il;
  layer->clBuildProgram = build;
  layer->clGetProgramInfo = get_program_info;
  layer->clGetProgramBuildInfo = get_build_info;
  layer->clRetainProgram = retain_program;
  layer->clReleaseProgram = release_program;
  layer->clCreateKernel = create_kernel;
  layer->clGetKernelInfo = get_kernel_info;
  layer->clGetKernelArgInfo = get_argument_info;
  layer->clGetKernelWorkGroupInfo = get_group_info;
  layer->clReleaseKernel = release_kernel;
}
