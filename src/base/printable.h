/* Text that a terminal shows and does not obey. */
#ifndef LCL_PRINTABLE_H
#define LCL_PRINTABLE_H

#include "base/base.h"

/* In the string on top, spells as Lua does ("\27") each byte of a control character, and each that
 * is not UTF-8. With `has_lines`, tabs and the ends of lines stay. */
void lcl_make_printable(lua_State *L, bool has_lines);

#endif
