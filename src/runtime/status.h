/* What a try may return beside OpenCL's own codes, which are never positive. */
#ifndef LCL_STATUS_H
#define LCL_STATUS_H

#include "platform/opencl.h"

enum { LCL_BUSY = 1, LCL_OVER_LIMIT, LCL_TOO_LARGE, LCL_NO_SVM_LEFT, LCL_HOST_IS_FULL };

static inline bool lcl_is_drivers_shortage(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY || status == LCL_NO_SVM_LEFT || status == LCL_HOST_IS_FULL;
}

static inline bool lcl_is_shortage(cl_int status) {
  return lcl_is_drivers_shortage(status) || status == LCL_OVER_LIMIT || status == LCL_TOO_LARGE;
}

#endif
