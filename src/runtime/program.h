/* Building programs, and asking the driver about them. */
#ifndef LCL_PROGRAM_H
#define LCL_PROGRAM_H

#include "runtime/handle.h"

/* PoCL's header puts this before each name of a built-in function, and so before the name of a
 * kernel that is called `step`. */
#define LCL_POCL_PREFIX "_cl_"

/* Raises if the program is gone. */
cl_program lcl_program_check(lua_State *L, const Handle *handle);

typedef enum { CODE_SOURCE, CODE_BINARY, CODE_IL } CodeForm;

typedef struct {
  Handle *handle;
  const char *code, *options;
  size_t length;
  CodeForm form;
  bool only_starts; /* a thread then builds, and another build with that handle takes the outcome */
  cl_int verdict;   /* of the compiler */
} Build;

/* Attaches a program to the handle, whatever the compiler's verdict is. */
void lcl_program_build(lua_State *L, Build *build);

/* Whether a build that was started has ended. */
bool lcl_program_is_built(lua_State *L, const Handle *handle);

/* Reads the build log, the binary or the kernels' names. With no `bytes` it returns their size. */
size_t lcl_program_query(lua_State *L, const Handle *handle, cl_uint property, char *bytes,
                         size_t size);

#endif
