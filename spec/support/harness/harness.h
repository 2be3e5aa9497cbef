/* spec.harness: what a host application can do and a script cannot. */
#ifndef HARNESS_H
#define HARNESS_H

#include "base/base.h"

/* Adds its functions to the table on top. */
void open_processes(lua_State *L);

#endif
