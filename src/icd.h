/* The ICD files that name drivers. The loader skips a broken one in silence; this says why. */
#ifndef LCL_ICD_H
#define LCL_ICD_H

#include "base.h"

/* Adds icd_files and icd_check to the table on top. */
void lcl_open_icd(lua_State *L);

#endif
