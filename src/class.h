/* Metatables for the core's userdata. */
#ifndef LCL_CLASS_H
#define LCL_CLASS_H

#include "base.h"

/* Pushes the value of a read-only field of the object at index 1, or returns false. */
typedef bool (*FieldReader)(lua_State *L, const char *name);

typedef struct {
  const char *name; /* "lunacl.Buffer" */
  const luaL_Reg *metamethods;
  const luaL_Reg *methods;
  FieldReader field; /* may be NULL */
} Class;

/* Registers a class, and puts its methods in the table on top under its short name ("Buffer"),
 * where the Lua API adds its own. */
void lcl_define_class(lua_State *L, const Class *definition);

/* Adds methods to a class that the table on top already holds. */
void lcl_extend_class(lua_State *L, const char *name, const luaL_Reg *methods);

#endif
