#include "platform/library.h"

#include "platform/files.h"
#include "platform/windows/unicode.h"

static void describe(DWORD error, Text *problem) {
  wchar_t wide[256];
  char words[768];
  DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                error, 0, wide, LCL_COUNT(wide), NULL);
  while (length > 0 && wcschr(L". \r\n", wide[length - 1]))
    wide[--length] = L'\0';
  if (length > 0 && lcl_narrow(wide, words, sizeof words))
    lcl_text_add(problem, "%s", words);
  else
    lcl_text_add(problem, "error %lu", error);
}

/* A name is looked for beside the program and in the system's folder, never in the current one. */
void *lcl_load_library(const char *name, Text *problem) {
  wchar_t given[LCL_PATH_SIZE], full[LCL_PATH_SIZE] = L"";
  HMODULE library = NULL;
  bool is_path = strpbrk(name, LCL_SEPARATORS) != NULL;
  if (lcl_widen(name, given, LCL_PATH_SIZE) && GetFullPathNameW(given, LCL_PATH_SIZE, full, NULL))
    library =
        LoadLibraryExW(is_path ? full : given, NULL,
                       is_path ? LOAD_WITH_ALTERED_SEARCH_PATH : LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (!library) {
    DWORD error = GetLastError();
    lcl_text_add(problem, "%s: ", name);
    describe(error, problem);
  }
  return library;
}

void *lcl_find_function(void *library, const char *name) {
  return library ? (void *)GetProcAddress(library, name) : NULL;
}
