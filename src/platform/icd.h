/* The ICD files that name drivers. The loader skips a broken one in silence; this says why. */
#ifndef LCL_ICD_H
#define LCL_ICD_H

#include "base/text.h"

enum { ICD_MOST_FILES = 32 };

typedef struct {
  const char *place; /* where the loader looks: a folder, one ICD file, or a library */
  bool is_folder;
  const char *folder; /* of the files; NULL if their names are paths */
  int count;
  char names[ICD_MOST_FILES][1024];
} IcdFiles;

/* Windows has no such files: its registry names the libraries. */
void lcl_list_icd_files(IcdFiles *files);

static inline bool lcl_is_icd_file(const char *name) {
  size_t length = strlen(name);
  return length > 4 && strcmp(name + length - 4, ".icd") == 0;
}

typedef struct {
  char library[LCL_PATH_SIZE];
  Text problem; /* empty if there is none */
} IcdCheck;

/* Tries the library that an ICD file names. Any other path is taken for the library itself. */
void lcl_check_icd(const char *path, IcdCheck *check);

#endif
