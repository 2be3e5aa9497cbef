/* The functions of files.h that take open files. */
#include "platform/files.h"

#include "platform/windows/unicode.h"

#include <aclapi.h>

static uint64_t joined(DWORD high, DWORD low) {
  return (uint64_t)high << 32 | low;
}

bool lcl_file_status(FILE *file, FileStatus *status) {
  BY_HANDLE_FILE_INFORMATION info;
  *status = (FileStatus){.kind = KIND_OTHER, .permissions = 0666, .names = 1};
  if (GetFileType(lcl_handle_of(file)) != FILE_TYPE_DISK)
    return true;
  if (!lcl_with_errno(GetFileInformationByHandle(lcl_handle_of(file), &info)))
    return false;
  const FILETIME *time = &info.ftLastWriteTime;
  *status = (FileStatus){
      .kind = info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? KIND_FOLDER : KIND_FILE,
      .permissions = info.dwFileAttributes & FILE_ATTRIBUTE_READONLY ? 0444 : 0666,
      .bytes = joined(info.nFileSizeHigh, info.nFileSizeLow),
      .names = info.nNumberOfLinks,
      .volume = info.dwVolumeSerialNumber,
      .number = joined(info.nFileIndexHigh, info.nFileIndexLow),
      .modified = (int64_t)joined(time->dwHighDateTime, time->dwLowDateTime)};
  return true;
}

/* Nobody else can read a byte that is locked, so this is one that no file has. */
int lcl_lock_file(FILE *file) {
  OVERLAPPED place = {.OffsetHigh = 1U << 30};
  if (LockFileEx(lcl_handle_of(file), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0,
                 &place))
    return 1;
  return lcl_with_errno(GetLastError() == ERROR_LOCK_VIOLATION) ? 0 : -1;
}

ptrdiff_t lcl_read_at(FILE *file, char *bytes, size_t count, uint64_t position) {
  HANDLE handle = lcl_handle_of(file);
  OVERLAPPED place = {.Offset = (DWORD)position, .OffsetHigh = (DWORD)(position >> 32)};
  LARGE_INTEGER before;
  DWORD got = 0;
  bool is_read = SetFilePointerEx(handle, (LARGE_INTEGER){0}, &before, FILE_CURRENT) &&
                 (ReadFile(handle, bytes, (DWORD)lcl_min(count, LCL_GIB), &got, &place) ||
                  GetLastError() == ERROR_HANDLE_EOF) &&
                 SetFilePointerEx(handle, before, NULL, FILE_BEGIN);
  return lcl_with_errno(is_read) ? (ptrdiff_t)got : -1;
}

bool lcl_truncate(FILE *file, uint64_t bytes) {
  HANDLE handle = lcl_handle_of(file);
  LARGE_INTEGER before, end = {.QuadPart = (LONGLONG)bytes};
  return lcl_with_errno(SetFilePointerEx(handle, (LARGE_INTEGER){0}, &before, FILE_CURRENT) &&
                        SetFilePointerEx(handle, end, NULL, FILE_BEGIN) && SetEndOfFile(handle) &&
                        SetFilePointerEx(handle, before, NULL, FILE_BEGIN));
}

size_t lcl_copy_range(FILE *to, FILE *from, uint64_t position, size_t bytes) {
  (void)to, (void)from, (void)position, (void)bytes;
  return 0; /* NTFS has no such call */
}

static bool copy_attributes(HANDLE to, HANDLE from) {
  const DWORD kept =
      FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;
  BY_HANDLE_FILE_INFORMATION info, own;
  if (!GetFileInformationByHandle(from, &info) || !GetFileInformationByHandle(to, &own))
    return false;
  FILE_BASIC_INFO basics = {.FileAttributes =
                                (info.dwFileAttributes & kept) | FILE_ATTRIBUTE_ARCHIVE};
  return !(info.dwFileAttributes & ~own.dwFileAttributes & FILE_ATTRIBUTE_ENCRYPTED) &&
         (!(info.dwFileAttributes & kept) ||
          SetFileInformationByHandle(to, FileBasicInfo, &basics, sizeof basics));
}

typedef struct {
  PSECURITY_DESCRIPTOR whole; /* NULL if it cannot be read */
  PACL list;
} Security;

static Security security_of(HANDLE handle) {
  Security security = {0};
  if (GetSecurityInfo(handle, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, &security.list,
                      NULL, &security.whole) != ERROR_SUCCESS)
    return (Security){0};
  return security;
}

static bool is_same_list(PACL a, PACL b) {
  return a && b && a->AclSize == b->AclSize && memcmp(a, b, a->AclSize) == 0;
}

static bool give_access_list(HANDLE file, const Security *model) {
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  GetSecurityDescriptorControl(model->whole, &control, &(DWORD){0});
  SECURITY_INFORMATION parts =
      DACL_SECURITY_INFORMATION |
      (control & SE_DACL_PROTECTED ? PROTECTED_DACL_SECURITY_INFORMATION
                                   : UNPROTECTED_DACL_SECURITY_INFORMATION);
  HANDLE own = ReOpenFile(file, READ_CONTROL | WRITE_DAC,
                          FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, 0);
  if (own == INVALID_HANDLE_VALUE)
    return false;
  DWORD error = SetSecurityInfo(own, SE_FILE_OBJECT, parts, NULL, NULL, model->list, NULL);
  CloseHandle(own);
  return error == ERROR_SUCCESS;
}

/* Few may give a file to another owner, so that is not tried. Access comes from the list. */
bool lcl_imitate(FILE *file, FILE *model) {
  HANDLE to = lcl_handle_of(file), from = lcl_handle_of(model);
  DWORD features = 0;
  bool is_alike = copy_attributes(to, from);
  if (GetVolumeInformationByHandleW(to, NULL, 0, NULL, NULL, &features, NULL, 0) &&
      !(features & FILE_PERSISTENT_ACLS))
    return is_alike;
  /* A share may let nobody set a list, and give every file the same one. */
  Security own = security_of(to), wanted = security_of(from);
  is_alike &=
      wanted.whole && (give_access_list(to, &wanted) || is_same_list(own.list, wanted.list));
  LocalFree(own.whole);
  LocalFree(wanted.whole);
  return is_alike;
}

bool lcl_sync(FILE *file) {
  return lcl_with_errno(FlushFileBuffers(lcl_handle_of(file)));
}

void lcl_start_sync(FILE *file) {
  (void)file; /* the system's lazy writer begins within a second */
}
