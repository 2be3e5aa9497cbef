/* The types of images, by the names that OpenCL C gives them. */
#ifndef LCL_BINDING_IMAGE_H
#define LCL_BINDING_IMAGE_H

#include "base/base.h"

/* From "image2d" and so on; 0 for any other name. */
cl_mem_object_type lcl_image_type_named(const char *name);

const char *lcl_image_type_name(cl_mem_object_type type);

#endif
