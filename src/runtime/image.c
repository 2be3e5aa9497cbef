#include "runtime/image.h"

#include "runtime/command.h"
#include "runtime/reclaim.h"

typedef struct {
  cl_mem_object_type type;
  cl_image_format *formats;
  cl_uint count;
} FormatQuery;

static cl_int try_formats(lua_State *L, Context *context, void *data) {
  (void)L;
  FormatQuery *query = data;
  return lcl_api.clGetSupportedImageFormats(context->handle, CL_MEM_READ_WRITE, query->type,
                                            MOST_IMAGE_FORMATS, query->formats, &query->count);
}

cl_uint lcl_image_formats(lua_State *L, Device *device, cl_mem_object_type type,
                          cl_image_format formats[MOST_IMAGE_FORMATS]) {
  FormatQuery query = {type, formats, 0};
  lcl_attempt(
      L, device,
      &(Request){.action = "list the formats of images", .run = try_formats, .data = &query});
  return (cl_uint)lcl_min(query.count, MOST_IMAGE_FORMATS);
}

static Block *check_block(lua_State *L, const Array *image) {
  return lcl_handle_check(L, &image->storage->handle, "image");
}

typedef struct {
  const Array *image, *buffer;
  const void *colour;
  size_t skipped;
  bool to_image;
} ImageWork;

static cl_int try_fill(lua_State *L, Context *context, void *data) {
  const ImageWork *work = data;
  Block *block = check_block(L, work->image);
  return lcl_enqueue_image_fill(context, block, block->image.extents, work->colour);
}

void lcl_image_fill(lua_State *L, const Array *image, const void *colour) {
  lcl_attempt(L, lcl_array_device(image),
              &(Request){.action = "fill an image of",
                         .layout = &image->layout,
                         .run = try_fill,
                         .data = &(ImageWork){image, .colour = colour}});
}

static cl_int try_copy(lua_State *L, Context *context, void *data) {
  const ImageWork *work = data;
  Block *block = check_block(L, work->image);
  const Layout *layout = &work->image->layout;
  ImageCopy copy = {block, lcl_array_block(L, work->buffer), work->buffer->offset,
                    work->buffer->layout.bytes, .to_image = work->to_image};
  memcpy(copy.region, block->image.extents, sizeof copy.region);
  copy.origin[layout->rank - 2] = work->skipped;
  copy.region[layout->rank - 2] = copy.bytes / (layout->bytes / layout->shape[0]);
  return lcl_enqueue_image_copy(context, &copy);
}

void lcl_image_copy(lua_State *L, const Array *image, size_t skipped, const Array *buffer,
                    bool to_image) {
  if (!to_image)
    lcl_storage_change(buffer->storage);
  lcl_attempt(L, lcl_array_device(image),
              &(Request){.action = to_image ? "write to an image of" : "read an image of",
                         .layout = &image->layout,
                         .run = try_copy,
                         .data = &(ImageWork){image, buffer, NULL, skipped, to_image}});
}

typedef struct {
  Handle *handle;
  const Sampling *sampling;
} SamplerRequest;

static cl_int try_sampler(lua_State *L, Context *context, void *data) {
  (void)L;
  const SamplerRequest *request = data;
  const Sampling *sampling = request->sampling;
  cl_sampler *sampler =
      &context->samplers[4 * (sampling->address - CL_ADDRESS_NONE) +
                         2 * (sampling->filter - CL_FILTER_NEAREST) + sampling->is_normalized];
  cl_int status = CL_SUCCESS;
  if (!*sampler)
    *sampler = lcl_api.clCreateSampler(context->handle, sampling->is_normalized, sampling->address,
                                       sampling->filter, &status);
  if (status == CL_SUCCESS)
    lcl_handle_attach(request->handle, *sampler);
  return status;
}

void lcl_sampler_attach(lua_State *L, Handle *handle, const Sampling *sampling) {
  lcl_attempt(L, handle->device,
              &(Request){.action = "create a sampler",
                         .run = try_sampler,
                         .data = &(SamplerRequest){handle, sampling}});
}
