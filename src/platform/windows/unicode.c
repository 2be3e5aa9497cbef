#include "platform/windows/unicode.h"

bool lcl_widen(const char *text, wchar_t *wide, size_t room) {
  bool is_utf8 = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0) > 0;
  return lcl_with_errno(
      MultiByteToWideChar(is_utf8 ? CP_UTF8 : CP_ACP, 0, text, -1, wide, (int)room));
}

bool lcl_widen_path(const char *path, wchar_t *wide) {
  /* A new folder's path must leave room for a name of twelve letters. */
  enum { LONGEST_PLAIN = MAX_PATH - 13, ROOM = LCL_PATH_SIZE - 8 };
  wchar_t full[ROOM];
  if (!lcl_widen(path, wide, LCL_PATH_SIZE))
    return false;
  DWORD length = GetFullPathNameW(wide, ROOM, full, NULL);
  if (length >= ROOM) {
    errno = ENAMETOOLONG;
    return false;
  }
  if (length <= LONGEST_PLAIN || wcsncmp(full, L"\\\\?\\", 4) == 0)
    return true;
  bool is_remote = full[0] == L'\\';
  wcscpy(wide, is_remote ? L"\\\\?\\UNC" : L"\\\\?\\");
  wcscat(wide, full + is_remote);
  return true;
}

bool lcl_narrow(const wchar_t *wide, char *text, size_t room) {
  return lcl_with_errno(WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)room, NULL, NULL));
}

static int errno_for(DWORD error) {
  switch (error) {
  case ERROR_FILE_NOT_FOUND:
  case ERROR_PATH_NOT_FOUND:
  case ERROR_INVALID_DRIVE:
  case ERROR_BAD_NETPATH:
  case ERROR_BAD_NET_NAME:
    return ENOENT;
  case ERROR_ACCESS_DENIED:
  case ERROR_PRIVILEGE_NOT_HELD:
    return EACCES;
  case ERROR_SHARING_VIOLATION:
  case ERROR_LOCK_VIOLATION:
    return EBUSY;
  case ERROR_FILE_EXISTS:
  case ERROR_ALREADY_EXISTS:
    return EEXIST;
  case ERROR_DISK_FULL:
  case ERROR_HANDLE_DISK_FULL:
    return ENOSPC;
  case ERROR_FILE_TOO_LARGE:
    return EFBIG;
  case ERROR_FILENAME_EXCED_RANGE:
  case ERROR_INSUFFICIENT_BUFFER:
    return ENAMETOOLONG;
  case ERROR_INVALID_NAME:
  case ERROR_INVALID_PARAMETER:
  case ERROR_NOT_A_REPARSE_POINT:
    return EINVAL;
  case ERROR_NOT_ENOUGH_MEMORY:
  case ERROR_OUTOFMEMORY:
    return ENOMEM;
  case ERROR_DIRECTORY:
    return ENOTDIR;
  case ERROR_DIR_NOT_EMPTY:
    return ENOTEMPTY;
  case ERROR_WRITE_PROTECT:
    return EROFS;
  case ERROR_TOO_MANY_OPEN_FILES:
    return EMFILE;
  case ERROR_BAD_EXE_FORMAT:
    return ENOEXEC;
  default:
    return EIO;
  }
}

bool lcl_with_errno(bool succeeded) {
  if (!succeeded)
    errno = errno_for(GetLastError());
  return succeeded;
}
