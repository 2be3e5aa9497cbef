/* Making buffers. Their memory is committed at once, so a shortage shows here and not later. */
#ifndef LCL_ALLOCATE_H
#define LCL_ALLOCATE_H

#include "buffer.h"

typedef enum { ALLOCATE_ZEROED, ALLOCATE_UNSET, ALLOCATE_SVM, ALLOCATE_SCRATCH } AllocationKind;

/* Pushes a new buffer. */
Buffer *lcl_allocate(lua_State *L, int device_index, const Layout *layout, AllocationKind kind);

/* Adds buffer, empty, svm and array to the device class, and scratch to the table on top. */
void lcl_open_allocate(lua_State *L);

#endif
