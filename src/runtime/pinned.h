/* Host memory that a card reads and writes by itself, at the full speed of its link. */
#ifndef LCL_PINNED_H
#define LCL_PINNED_H

#include "base/base.h"

typedef struct {
  cl_mem memory; /* the buffer of which it is a mapping */
  char *bytes;
} Pinned;

typedef struct {
  cl_context context;
  cl_device_id device;
  cl_command_queue queue; /* its own, so that pinning does not wait for kernels; NULL until then */
} Pinner;

/* Makes its queue, if it has none. */
cl_int lcl_pinner_open(Pinner *pinner);

/* A failure leaves `pinned` as it was. */
cl_int lcl_pin(Pinner *pinner, size_t bytes, Pinned *pinned);

void lcl_unpin(Pinner *pinner, const Pinned *pinned);

void lcl_pinner_destroy(Pinner *pinner);

#endif
