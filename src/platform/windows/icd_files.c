/* The registry names a driver in Khronos's key, or in that of its adapter. */
#include "platform/icd.h"

#include "platform/windows/unicode.h"

static void add(IcdFiles *files, const wchar_t *library) {
  if (files->count == ICD_MOST_FILES ||
      !lcl_narrow(library, files->names[files->count], sizeof files->names[0]))
    return;
  for (int i = 0; i < files->count; i++)
    if (_stricmp(files->names[i], files->names[files->count]) == 0)
      return;
  files->count++;
}

/* A value's name is a library, which is switched off unless the value is 0. */
static void add_vendors(IcdFiles *files) {
  HKEY key = NULL;
  if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, L"SOFTWARE\\Khronos\\OpenCL\\Vendors", 0, KEY_READ, &key))
    return;
  for (DWORD index = 0;; index++) {
    wchar_t name[LCL_PATH_SIZE];
    DWORD length = LCL_PATH_SIZE, type = 0, value = 0, size = sizeof value;
    LSTATUS status = RegEnumValueW(key, index, name, &length, NULL, &type, (BYTE *)&value, &size);
    if (status != ERROR_SUCCESS && status != ERROR_MORE_DATA)
      break;
    if (status == ERROR_SUCCESS && type == REG_DWORD && value == 0)
      add(files, name);
  }
  RegCloseKey(key);
}

/* The keys of adapters that were taken out stay, so only a library that is there counts. */
static void add_adapters(IcdFiles *files, const wchar_t *device_class) {
  HKEY key = NULL;
  if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, device_class, 0, KEY_READ, &key))
    return;
  wchar_t adapter[MAX_PATH], library[LCL_PATH_SIZE];
  for (DWORD index = 0; RegEnumKeyW(key, index, adapter, MAX_PATH) == ERROR_SUCCESS; index++)
    if (RegGetValueW(key, adapter, L"OpenCLDriverName", RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, NULL,
                     library, &(DWORD){sizeof library}) == ERROR_SUCCESS &&
        GetFileAttributesW(library) != INVALID_FILE_ATTRIBUTES)
      add(files, library);
  RegCloseKey(key);
}

#define CLASS(id) L"SYSTEM\\CurrentControlSet\\Control\\Class\\{" id L"}"

void lcl_list_icd_files(IcdFiles *files) {
  files->count = 0;
  files->place = "the registry";
  files->is_folder = false;
  files->folder = NULL;
  add_adapters(files, CLASS(L"4d36e968-e325-11ce-bfc1-08002be10318")); /* displays */
  add_adapters(files, CLASS(L"5c4c3332-344d-483c-8739-259e934c9cc8")); /* software components */
  add_vendors(files);
}
