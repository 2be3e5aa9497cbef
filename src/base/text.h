/* Messages built on the C stack. Building one runs no Lua, so no finalizer can free what it
 * describes halfway through. Text that does not fit is cut. */
#ifndef LCL_TEXT_H
#define LCL_TEXT_H

#include "base/base.h"

#include <stdarg.h>

typedef struct {
  size_t length;
  char chars[2048];
} Text;

typedef struct {
  char chars[96];
} Phrase;

void lcl_text_add(Text *text, const char *format, ...) LCL_PRINTF(2);
void lcl_text_add_list(Text *text, const char *format, va_list arguments);
Phrase lcl_phrase(const char *format, ...) LCL_PRINTF(1);

/* "1.5 MiB". */
Phrase lcl_show_size(size_t bytes);
/* "1572864 bytes (1.5 MiB)". */
Phrase lcl_show_bytes(size_t bytes);
/* A number or a short string as it would be typed, else "nil", "a table", "a lunacl.Buffer"... */
Phrase lcl_show_value(lua_State *L, int index);

#endif
