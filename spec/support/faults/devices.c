/* Platforms, devices, contexts and queues. */
#include "faults.h"

#include <stdio.h>
#include <string.h>

static cl_int get_platforms(cl_uint most, cl_platform_id *platforms, cl_uint *count) {
  MAY_FAIL(clGetPlatformIDs);
  return driver.clGetPlatformIDs(most, platforms, count);
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size,
                                void *value, size_t *needed) {
  MAY_FAIL(clGetPlatformInfo);
  return driver.clGetPlatformInfo(platform, name, size, value, needed);
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint most,
                          cl_device_id *devices, cl_uint *count) {
  MAY_FAIL(clGetDeviceIDs);
  cl_platform_id platforms[8] = {0};
  driver.clGetPlatformIDs(8, platforms, NULL);
  if (settings.broken_platform && platforms[settings.broken_platform - 1] == platform)
    return CL_DEVICE_NOT_FOUND;
  return driver.clGetDeviceIDs(platform, type, most, devices, count);
}

static void hide_extension(char *extensions, const char *name) {
  char *found = strstr(extensions, name);
  if (found)
    memset(found, ' ', strlen(name));
}

static void pose_as_gpu(cl_device_info name, void *value) {
  if (name == CL_DEVICE_TYPE)
    *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
  else if (name == CL_DEVICE_HOST_UNIFIED_MEMORY)
    *(cl_bool *)value = CL_FALSE;
  else if (name == CL_DEVICE_LOCAL_MEM_SIZE)
    *(cl_ulong *)value = 32 << 10;
  else if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE)
    *(size_t *)value = 256;
  else if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES)
    memcpy(value, (size_t[]){256, 256, 256}, 3 * sizeof(size_t));
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *needed) {
  MAY_FAIL(clGetDeviceInfo);
  if (settings.nvidia &&
      (name == CL_DEVICE_VENDOR_ID || name == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)) {
    *(cl_uint *)value = name == CL_DEVICE_VENDOR_ID ? 0x10DE : 5;
    return CL_SUCCESS;
  }
  cl_int status = driver.clGetDeviceInfo(device, name, size, value, needed);
  if (status != CL_SUCCESS || !value)
    return status;
  if (settings.gpu)
    pose_as_gpu(name, value);
  if (name == CL_DEVICE_GLOBAL_MEM_SIZE && settings.reported_memory)
    *(cl_ulong *)value = (cl_ulong)settings.reported_memory;
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && settings.reported_memory)
    *(cl_ulong *)value = (cl_ulong)settings.reported_memory / 4;
  if (name == CL_DEVICE_SVM_CAPABILITIES && settings.no_svm)
    *(cl_bitfield *)value = 0;
  if (name == CL_DEVICE_IMAGE_SUPPORT && settings.no_images)
    *(cl_bool *)value = CL_FALSE;
  if (name == CL_DEVICE_EXTENSIONS && settings.no_float64)
    hide_extension(value, "cl_khr_fp64");
  /* Over NVIDIA's driver too the card has no make, unless it is asked to. */
  if (name == CL_DEVICE_EXTENSIONS)
    hide_extension(value, "cl_nv_compiler_options");
  if (name == CL_DEVICE_EXTENSIONS && settings.nvidia)
    snprintf(value, size, "cl_khr_fp64 cl_nv_compiler_options");
  return status;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateContext, status);
  cl_context context = driver.clCreateContext(properties, count, devices, notify, data, status);
  COUNT(contexts, context != NULL);
  return context;
}

static cl_int release_context(cl_context context) {
  COUNT(contexts, -1);
  return driver.clReleaseContext(context);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateCommandQueue, status);
  cl_command_queue queue = driver.clCreateCommandQueue(context, device, properties, status);
  COUNT(queues, queue != NULL);
  return queue;
}

static cl_int release_queue(cl_command_queue queue) {
  COUNT(queues, -1);
  return driver.clReleaseCommandQueue(queue);
}

void intercept_devices(cl_icd_dispatch *layer) {
  layer->clGetPlatformIDs = get_platforms;
  layer->clGetPlatformInfo = get_platform_info;
  layer->clGetDeviceIDs = get_devices;
  layer->clGetDeviceInfo = get_device_info;
  layer->clCreateContext = create_context;
  layer->clReleaseContext = release_context;
  layer->clCreateCommandQueue = create_queue;
  layer->clReleaseCommandQueue = release_queue;
}
