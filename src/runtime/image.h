/* Images and samplers. An image is a contiguous array of pixels whose last axis is their channels,
 * on a block that only the driver can address. */
#ifndef LCL_RUNTIME_IMAGE_H
#define LCL_RUNTIME_IMAGE_H

#include "runtime/array.h"

enum { MOST_IMAGE_FORMATS = 512 };

/* Fills in the formats that the device has for that type of image, and returns how many. */
cl_uint lcl_image_formats(lua_State *L, Device *device, cl_mem_object_type type,
                          cl_image_format formats[MOST_IMAGE_FORMATS]);

/* `colour` is four floats, or four integers if the format is not normalized. */
void lcl_image_fill(lua_State *L, const Array *image, const void *colour);

/* Between a contiguous array, plain or pinned, and as much of the image, after `skipped` of its
 * first axis. */
void lcl_image_copy(lua_State *L, const Array *image, size_t skipped, const Array *buffer,
                    bool to_image);

typedef struct {
  bool is_normalized;
  cl_addressing_mode address;
  cl_filter_mode filter;
} Sampling;

/* Attaches the context's cl_sampler for that. */
void lcl_sampler_attach(lua_State *L, Handle *handle, const Sampling *sampling);

#endif
