/* Buffers, images and SVM, on a device that allocates at first use and may have less than it
 * reports. */
#include "faults.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_ALLOCATIONS = 1 << 14, MOST_ARGUMENTS = 32 };

typedef struct {
  void *handle; /* a cl_mem, or an SVM pointer */
  long references;
  long bytes; /* 0 for a part of another, and for host memory */
  bool committed;
  cl_context context;
} Allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Allocation allocations[MOST_ALLOCATIONS];
static size_t allocation_count;

/* The buffers among the arguments that were last set, which are all for one kernel. */
static _Thread_local cl_mem arguments[MOST_ARGUMENTS];

/* For each position, the last kernel that was given SVM there. NVIDIA's takes no buffer after. */
static _Thread_local cl_kernel given_svm[MOST_ARGUMENTS];

static Allocation *find(const void *handle) {
  for (size_t i = 0; i < allocation_count; i++)
    if (allocations[i].handle == handle)
      return &allocations[i];
  return NULL;
}

static void add(Allocation allocation) {
  pthread_mutex_lock(&lock);
  if (allocation_count == MOST_ALLOCATIONS)
    abort();
  allocations[allocation_count++] = allocation;
  pthread_mutex_unlock(&lock);
}

/* Returns what the allocation is after the change. One that is unknown was released twice. */
static Allocation change_references(const void *handle, long change) {
  pthread_mutex_lock(&lock);
  Allocation *found = find(handle);
  if (!found)
    abort();
  found->references += change;
  Allocation after = *found;
  if (after.references == 0) {
    COUNT(committed, after.committed ? -after.bytes : 0);
    *found = allocations[--allocation_count];
  }
  pthread_mutex_unlock(&lock);
  return after;
}

static bool fits(long bytes) {
  return !settings.real_memory || counts.committed + bytes <= settings.real_memory;
}

cl_int commit(cl_mem memory) {
  pthread_mutex_lock(&lock);
  Allocation *found = find(memory);
  if (found && !found->committed && fits(found->bytes)) {
    found->committed = true;
    COUNT(committed, found->bytes);
  }
  bool failed = found && !found->committed;
  pthread_mutex_unlock(&lock);
  return !failed                ? CL_SUCCESS
         : settings.lazy_status ? (cl_int)settings.lazy_status
                                : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

cl_int commit_arguments(cl_kernel kernel) {
  cl_uint count = 0;
  cl_int status = driver.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
  for (cl_uint i = 0; i < count && i < MOST_ARGUMENTS && status == CL_SUCCESS; i++)
    status = commit(arguments[i]);
  return status;
}

void forget_arguments(cl_kernel kernel) {
  for (size_t i = 0; i < MOST_ARGUMENTS; i++)
    if (given_svm[i] == kernel)
      given_svm[i] = NULL;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  MAY_FAIL(clSetKernelArg);
  if (settings.nvidia && index < MOST_ARGUMENTS && given_svm[index] == kernel)
    return CL_INVALID_KERNEL_ARGS;
  if (index < MOST_ARGUMENTS)
    arguments[index] = value && size == sizeof(cl_mem) ? *(const cl_mem *)value : NULL;
  return driver.clSetKernelArg(kernel, index, size, value);
}

static cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void *pointer) {
  MAY_FAIL(clSetKernelArgSVMPointer);
  if (index < MOST_ARGUMENTS)
    given_svm[index] = kernel;
  return driver.clSetKernelArgSVMPointer(kernel, index, pointer);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateBuffer, status);
  cl_mem memory = driver.clCreateBuffer(context, flags, bytes, host, status);
  bool on_host = settings.gpu && (flags & CL_MEM_ALLOC_HOST_PTR);
  if (memory)
    add((Allocation){memory, 1, on_host ? 0 : (long)bytes, false, context});
  COUNT(buffers, memory != NULL);
  COUNT(buffers_made, memory != NULL && !on_host);
  return memory;
}

static cl_mem create_part(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                          const void *region, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateSubBuffer, status);
  cl_mem memory = driver.clCreateSubBuffer(parent, flags, type, region, status);
  if (memory)
    add((Allocation){.handle = memory, .references = 1});
  COUNT(buffers, memory != NULL);
  return memory;
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *host, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateImage, status);
  cl_mem memory = driver.clCreateImage(context, flags, format, shape, host, status);
  size_t bytes = 0;
  if (memory) {
    driver.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    add((Allocation){memory, 1, (long)bytes, false, context});
  }
  COUNT(buffers, memory != NULL);
  COUNT(buffers_made, memory != NULL);
  return memory;
}

static cl_int get_formats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                          cl_uint most, cl_image_format *formats, cl_uint *count) {
  MAY_FAIL(clGetSupportedImageFormats);
  return driver.clGetSupportedImageFormats(context, flags, type, most, formats, count);
}

static cl_sampler create_sampler(cl_context context, cl_bool normalized, cl_addressing_mode address,
                                 cl_filter_mode filter, cl_int *status) {
  MAY_FAIL_TO_CREATE(clCreateSampler, status);
  cl_sampler sampler = driver.clCreateSampler(context, normalized, address, filter, status);
  COUNT(samplers, sampler != NULL);
  return sampler;
}

static cl_int release_sampler(cl_sampler sampler) {
  COUNT(samplers, -1);
  return driver.clReleaseSampler(sampler);
}

static cl_int retain_buffer(cl_mem memory) {
  MAY_FAIL(clRetainMemObject);
  change_references(memory, 1);
  COUNT(buffers, 1);
  return driver.clRetainMemObject(memory);
}

static cl_int set_destructor(cl_mem memory, void(CL_CALLBACK *destroy)(cl_mem, void *),
                             void *data) {
  MAY_FAIL(clSetMemObjectDestructorCallback);
  return driver.clSetMemObjectDestructorCallback(memory, destroy, data);
}

static bool holds_only_zeroes(const Allocation *allocation) {
  cl_device_id device = NULL;
  driver.clGetContextInfo(allocation->context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
  cl_command_queue queue = driver.clCreateCommandQueue(allocation->context, device, 0, NULL);
  char *bytes = calloc((size_t)allocation->bytes, 1);
  bool zeroes = bytes && driver.clEnqueueReadBuffer(queue, allocation->handle, CL_TRUE, 0,
                                                    (size_t)allocation->bytes, bytes, 0, NULL,
                                                    NULL) == CL_SUCCESS;
  for (long i = 0; zeroes && i < allocation->bytes; i++)
    zeroes = bytes[i] == 0;
  free(bytes);
  driver.clReleaseCommandQueue(queue);
  return zeroes;
}

static cl_int release_buffer(cl_mem memory) {
  Allocation after = change_references(memory, -1);
  if (settings.watch_wipes && after.references == 0 && after.committed && after.bytes > 0)
    COUNT(unwiped, !holds_only_zeroes(&after));
  COUNT(buffers, -1);
  return driver.clReleaseMemObject(memory);
}

static void *allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t bytes,
                          unsigned alignment) {
  if (verdict("clSVMAlloc") != CL_SUCCESS || !fits((long)bytes))
    return NULL;
  void *pointer = driver.clSVMAlloc(context, flags, bytes, alignment);
  if (pointer) {
    add((Allocation){pointer, 1, (long)bytes, true, context});
    COUNT(committed, (long)bytes);
    COUNT(svm, 1);
  }
  return pointer;
}

static void free_svm(cl_context context, void *pointer) {
  change_references(pointer, -1);
  COUNT(svm, -1);
  COUNT(svm_freed_busy, is_stalled());
  driver.clSVMFree(context, pointer);
}

void intercept_memory(cl_icd_dispatch *layer) {
  layer->clSetKernelArg = set_argument;
  layer->clSetKernelArgSVMPointer = set_svm_argument;
  layer->clCreateBuffer = create_buffer;
  layer->clCreateSubBuffer = create_part;
  layer->clCreateImage = create_image;
  layer->clGetSupportedImageFormats = get_formats;
  layer->clCreateSampler = create_sampler;
  layer->clReleaseSampler = release_sampler;
  layer->clRetainMemObject = retain_buffer;
  layer->clReleaseMemObject = release_buffer;
  layer->clSetMemObjectDestructorCallback = set_destructor;
  layer->clSVMAlloc = allocate_svm;
  layer->clSVMFree = free_svm;
}
