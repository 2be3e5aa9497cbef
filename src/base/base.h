/* What every file of the core starts from. */
#ifndef LCL_BASE_H
#define LCL_BASE_H

/* The core runs on OpenCL 1.2, and makes later calls only where loader and device offer them. */
#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include "base/clock.h"

#include <lauxlib.h>
#include <lua.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if LUA_VERSION_NUM > 505 || LUA_VERSION_RELEASE_NUM < 50404
#error "lunacl needs Lua 5.4.4 to 5.5: before those, a finalizer cannot safely call lua_gc"
#endif

#if LUA_MAXINTEGER < INT64_MAX || LUA_FLOAT_TYPE == LUA_FLOAT_FLOAT
#error "lunacl needs a Lua with 64-bit integers and floats, not one built with LUA_32BITS"
#endif

#define LCL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#ifdef __MINGW_PRINTF_FORMAT
#define LCL_PRINTF(index) __attribute__((format(__MINGW_PRINTF_FORMAT, index, (index) + 1)))
#else
#define LCL_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))
#endif

enum { LCL_PATH_SIZE = 4096 };

#define LCL_KIB ((size_t)1 << 10)
#define LCL_MIB ((size_t)1 << 20)
#define LCL_GIB ((size_t)1 << 30)

typedef struct Context Context;
typedef struct Device Device;

static inline size_t lcl_min(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t lcl_max(size_t a, size_t b) {
  return a > b ? a : b;
}

#endif
