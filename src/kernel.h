/* The kernel object, with the signature that its launches are checked against. */
#ifndef LCL_KERNEL_H
#define LCL_KERNEL_H

#include "handle.h"

#define LCL_KERNEL "lunacl.Kernel"

typedef enum {
  PARAMETER_GLOBAL,
  PARAMETER_CONSTANT,
  PARAMETER_LOCAL,
  PARAMETER_VALUE,
  PARAMETER_UNSUPPORTED /* images, samplers and pipes */
} ParameterKind;

typedef struct {
  ParameterKind kind;
  const Dtype *dtype; /* NULL for void, a struct or a union */
  size_t width;       /* of a vector; 1 for a scalar */
  size_t size;        /* of the value, or of what it points to; 0 if unknown */
  bool is_half;       /* its dtype is uint16, for the bits */
  bool writable;      /* a global pointer that is not to const */
  Phrase declaration; /* "global float *x" */
} Parameter;

typedef struct {
  Handle handle;
  Phrase name;
  size_t max_group;
  size_t required_group[3]; /* zeroes if it requires none */
  size_t local_memory;      /* that it declares itself */
  int parameter_count;
  Parameter parameters[];
} Kernel;

/* Raises if the kernel is gone. */
cl_kernel lcl_kernel_check(lua_State *L, const Kernel *kernel);

/* Also adds kernel, declarations and outline to the table on top. */
void lcl_open_kernel(lua_State *L);

#endif
