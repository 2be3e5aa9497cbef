/* The functions of files.h that take names. */
#include "platform/files.h"

#include "platform/threads.h"
#include "platform/windows/unicode.h"

#include <fcntl.h>
#include <winioctl.h>

/* As on POSIX, others may read, write, rename and remove a file that is open. */
static const DWORD everyone = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/* NULL if it fails. */
static HANDLE open_path(const char *path, DWORD access, DWORD sharing, DWORD disposition,
                        DWORD flags) {
  wchar_t wide[LCL_PATH_SIZE];
  if (!lcl_widen_path(path, wide))
    return NULL;
  HANDLE handle = CreateFileW(wide, access, sharing, NULL, disposition, flags, NULL);
  return lcl_with_errno(handle != INVALID_HANDLE_VALUE) ? handle : NULL;
}

/* A file or a folder that exists. */
static HANDLE look_at(const char *path, DWORD access, DWORD flags) {
  return open_path(path, access, everyone, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags);
}

/* Takes the handle over, which may be NULL. */
static FILE *as_file(HANDLE handle, const char *mode) {
  int descriptor = handle ? _open_osfhandle((intptr_t)handle, _O_NOINHERIT) : -1;
  FILE *file = descriptor >= 0 ? _fdopen(descriptor, mode) : NULL;
  if (!file && descriptor >= 0)
    _close(descriptor);
  else if (!file && handle)
    CloseHandle(handle);
  return file;
}

FILE *lcl_open_file(const char *path, OpenWay way, int permissions) {
  (void)permissions;
  static const struct {
    DWORD access, disposition;
    const char *mode;
  } ways[] = {{GENERIC_READ, OPEN_EXISTING, "rb"},
              {GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_EXISTING, "wb"},
              {GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, "r+b"},
              {GENERIC_READ | GENERIC_WRITE, CREATE_NEW, "r+b"},
              {GENERIC_READ, OPEN_EXISTING, "rb"}};
  HANDLE handle = open_path(path, ways[way].access, everyone, ways[way].disposition, 0);
  FileStatus status;
  if (!handle && errno == EACCES) {
    errno = lcl_path_status(path, &status) && status.kind == KIND_FOLDER ? EISDIR : EACCES;
  } else if (handle && way != OPEN_TO_DRAIN && GetFileType(handle) != FILE_TYPE_DISK) {
    CloseHandle(handle);
    errno = ESPIPE;
    return NULL;
  }
  return as_file(handle, ways[way].mode);
}

bool lcl_path_status(const char *path, FileStatus *status) {
  FILE *file = as_file(look_at(path, FILE_READ_ATTRIBUTES, 0), "rb");
  bool known = file && lcl_file_status(file, status);
  if (file)
    fclose(file);
  return known;
}

/* Without the prefix that only long paths need. */
static bool narrow_path(wchar_t *wide, char *path) {
  bool has_prefix = wcsncmp(wide, L"\\\\?\\", 4) == 0 || wcsncmp(wide, L"\\??\\", 4) == 0;
  if (has_prefix && wcsncmp(wide + 4, L"UNC\\", 4) == 0) {
    wide += 6;
    *wide = L'\\';
  } else if (has_prefix && wide[4] && wide[5] == L':') {
    wide += 4;
  }
  return lcl_narrow(wide, path, LCL_PATH_SIZE);
}

bool lcl_real_path(const char *path, char *real) {
  wchar_t wide[LCL_PATH_SIZE], given[LCL_PATH_SIZE];
  HANDLE handle = look_at(path, FILE_READ_ATTRIBUTES, 0);
  if (!handle)
    return false;
  DWORD length = GetFinalPathNameByHandleW(handle, wide, LCL_PATH_SIZE, 0);
  CloseHandle(handle);
  if (length == 0 && lcl_widen_path(path, given)) /* some RAM disks and shares cannot tell */
    length = GetFullPathNameW(given, LCL_PATH_SIZE, wide, NULL);
  return lcl_with_errno(length > 0 && length < LCL_PATH_SIZE) && narrow_path(wide, real);
}

bool lcl_read_link(const char *path, char *target) {
  struct { /* REPARSE_DATA_BUFFER, which only the headers for drivers have */
    ULONG tag;
    USHORT length, reserved, name_offset, name_length, shown_offset, shown_length;
    ULONG flags;
    wchar_t names[2 * LCL_PATH_SIZE];
  } point = {0};
  HANDLE handle = look_at(path, FILE_READ_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT);
  if (!handle)
    return false;
  bool is_link = DeviceIoControl(handle, FSCTL_GET_REPARSE_POINT, NULL, 0, &point, sizeof point,
                                 &(DWORD){0}, NULL) &&
                 point.tag == IO_REPARSE_TAG_SYMLINK;
  CloseHandle(handle);
  size_t first = point.name_offset / sizeof(wchar_t),
         end = first + point.name_length / sizeof(wchar_t);
  if (!is_link || end >= LCL_COUNT(point.names)) {
    errno = EINVAL;
    return false;
  }
  point.names[end] = L'\0';
  return narrow_path(point.names + first, target);
}

bool lcl_make_folder(const char *path, int permissions) {
  (void)permissions;
  wchar_t wide[LCL_PATH_SIZE];
  return lcl_widen_path(path, wide) && lcl_with_errno(CreateDirectoryW(wide, NULL));
}

bool lcl_can_add_files(const char *folder) {
  FileStatus status;
  HANDLE handle = look_at(folder, FILE_ADD_FILE, 0);
  return handle && CloseHandle(handle) && lcl_path_status(folder, &status) &&
         status.kind == KIND_FOLDER;
}

bool lcl_remove(const char *path) {
  wchar_t wide[LCL_PATH_SIZE];
  if (!lcl_widen_path(path, wide))
    return false;
  DWORD attributes = GetFileAttributesW(wide);
  bool is_folder = attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
  return lcl_with_errno(is_folder ? RemoveDirectoryW(wide) : DeleteFileW(wide));
}

/* From Windows 10 on, NTFS can replace a file that is open. */
static bool rename_as_posix(const char *from, const wchar_t *to) {
  enum { RENAME_INFO_EX = 22, REPLACE_IF_EXISTS = 1, POSIX_SEMANTICS = 2 };
  struct { /* FILE_RENAME_INFO, as older headers do not have it */
    DWORD flags;
    HANDLE root;
    DWORD name_bytes;
    wchar_t name[LCL_PATH_SIZE];
  } info = {.flags = REPLACE_IF_EXISTS | POSIX_SEMANTICS};
  DWORD length = GetFullPathNameW(to, LCL_PATH_SIZE, info.name, NULL);
  info.name_bytes = length * sizeof(wchar_t);
  HANDLE handle = length > 0 && length < LCL_PATH_SIZE ? look_at(from, DELETE, 0) : NULL;
  bool renamed =
      handle && SetFileInformationByHandle(handle, (FILE_INFO_BY_HANDLE_CLASS)RENAME_INFO_EX, &info,
                                           sizeof info);
  if (handle)
    CloseHandle(handle);
  return renamed;
}

/* Virus scanners and indexers open a file for a moment, so a refusal is tried again. */
bool lcl_rename(const char *from, const char *to) {
  enum { LONGEST_PAUSE_MS = 256 };
  wchar_t wide_from[LCL_PATH_SIZE], wide_to[LCL_PATH_SIZE];
  if (!lcl_widen_path(from, wide_from) || !lcl_widen_path(to, wide_to))
    return false;
  for (int pause = 1; pause <= LONGEST_PAUSE_MS; pause *= 2) {
    if (lcl_with_errno(
            MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)))
      return true;
    if (errno != EACCES && errno != EBUSY)
      return false;
    if (rename_as_posix(from, wide_to))
      return true;
    lcl_nap(pause * 1e-3);
  }
  /* Windows says that access is denied for a file in use too. */
  HANDLE alone = open_path(to, DELETE, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  errno = !alone && errno == EBUSY ? EBUSY : EACCES;
  if (alone)
    CloseHandle(alone);
  return false;
}

void lcl_touch(const char *path) {
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  HANDLE handle = look_at(path, FILE_WRITE_ATTRIBUTES, 0);
  if (handle) {
    SetFileTime(handle, NULL, NULL, &now);
    CloseHandle(handle);
  }
}

struct Listing {
  HANDLE search;
  bool has_entry;
  WIN32_FIND_DATAW entry;
  char name[3 * MAX_PATH];
};

Listing *lcl_open_listing(const char *folder) {
  char pattern[LCL_PATH_SIZE];
  wchar_t wide[LCL_PATH_SIZE];
  errno = ENAMETOOLONG;
  if (snprintf(pattern, sizeof pattern, "%s/*", folder) >= LCL_PATH_SIZE ||
      !lcl_widen_path(pattern, wide))
    return NULL;
  Listing *listing = malloc(sizeof *listing);
  if (!listing)
    return NULL;
  listing->search = FindFirstFileW(wide, &listing->entry);
  listing->has_entry = listing->search != INVALID_HANDLE_VALUE;
  /* The root of an empty drive has not even dots. */
  if (lcl_with_errno(listing->has_entry || GetLastError() == ERROR_FILE_NOT_FOUND))
    return listing;
  free(listing);
  return NULL;
}

const char *lcl_next_name(Listing *listing) {
  if (!listing->has_entry)
    return NULL;
  lcl_narrow(listing->entry.cFileName, listing->name, sizeof listing->name);
  listing->has_entry = FindNextFileW(listing->search, &listing->entry);
  return listing->name;
}

void lcl_close_listing(Listing *listing) {
  if (listing->search != INVALID_HANDLE_VALUE)
    FindClose(listing->search);
  free(listing);
}

/* A folder takes no lock, so this is a file in it that only one can have open, and that goes then.
 */
int lcl_lock_folder(const char *folder, FILE **holder) {
  enum { TRIES = 20 };
  char path[LCL_PATH_SIZE];
  if (snprintf(path, sizeof path, "%s/.lunacl-lock", folder) >= LCL_PATH_SIZE)
    return -1;
  HANDLE handle = NULL;
  /* While the last holder's file is on its way out, access to it is denied. */
  for (int i = 0; i < TRIES; i++, lcl_nap(0.001))
    if ((handle = open_path(path, GENERIC_READ, 0, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE)) ||
        errno != EACCES)
      break;
  return (*holder = as_file(handle, "rb")) ? 1 : errno == EBUSY ? 0 : -1;
}

void lcl_sync_folder(const char *path) {
  (void)path; /* NTFS logs its names, and lcl_rename has written its own through */
}
