/* The ICD files that name drivers. The loader skips a broken one in silence; this says why. */
#ifndef LCL_ICD_H
#define LCL_ICD_H

#include "base/text.h"

#include <limits.h>

enum { ICD_MOST_FILES = 32 };

typedef struct {
  const char *place; /* where the loader looks: a folder, one ICD file, or a library */
  bool is_folder;
  const char *folder; /* of the files; NULL if their names are paths */
  int count;
  char names[ICD_MOST_FILES][1024];
} IcdFiles;

void lcl_list_icd_files(IcdFiles *files);

typedef struct {
  char library[PATH_MAX];
  Text problem; /* empty if there is none */
} IcdCheck;

/* Tries the library that an ICD file names. Any other path is taken for the library itself. */
void lcl_check_icd(const char *path, IcdCheck *check);

#endif
