/* What Linux and macOS each do in their own way for files.c. */
#ifndef LCL_ATTRIBUTES_H
#define LCL_ATTRIBUTES_H

#include "base/base.h"

/* Copies the extended attributes and the access list. Returns whether it copied them all. */
bool lcl_copy_attributes(int to, int from);

#endif
