/* Copying to and from staging memory on several cores: one core moves far less than
 * a card's link. */
#ifndef LCL_COPIER_H
#define LCL_COPIER_H

#include "base/base.h"

typedef struct Copier Copier;

/* memcpy. A large one starts `*copier` if that is NULL, and does without if it cannot. */
void lcl_copy_bytes(Copier **copier, char *to, const char *from, size_t bytes);

/* Ends its threads. It may be NULL. */
void lcl_copier_destroy(Copier *copier);

#endif
