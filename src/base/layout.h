/* A dtype and a shape, with sizes that are known not to overflow. */
#ifndef LCL_LAYOUT_H
#define LCL_LAYOUT_H

#include "base/dtype.h"

enum { LAYOUT_MAX_RANK = 16 };

typedef struct {
  const Dtype *dtype;
  int rank;
  size_t shape[LAYOUT_MAX_RANK];
  size_t count; /* of elements */
  size_t bytes;
} Layout;

/* A layout of no dimensions yet. */
Layout lcl_layout(const Dtype *dtype);

/* Adds an innermost dimension. Raises if that makes too many, or too many bytes. */
void lcl_layout_extend(lua_State *L, Layout *layout, size_t extent);

/* "float32[2, 3]". */
Phrase lcl_show_layout(const Layout *layout);

#endif
