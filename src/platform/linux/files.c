#include "platform/files.h"

#include "platform/posix/attributes.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

bool lcl_copy_attributes(int to, int from) {
  char names[4096], value[4096];
  ssize_t length = flistxattr(from, names, sizeof names);
  for (const char *name = names; name - names < length; name += strlen(name) + 1) {
    ssize_t size = fgetxattr(from, name, value, sizeof value);
    if (size < 0 || fsetxattr(to, name, value, (size_t)size, 0) != 0)
      return false;
  }
  return length >= 0 || errno == ENOTSUP;
}

bool lcl_reserve(FILE *file, uint64_t bytes) {
  return fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes) == 0 ||
         (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

size_t lcl_copy_range(FILE *to, FILE *from, uint64_t position, size_t bytes) {
  off64_t read_at = (off64_t)position, write_at = read_at;
  ssize_t copied = copy_file_range(fileno(from), &read_at, fileno(to), &write_at, bytes, 0);
  return copied > 0 ? (size_t)copied : 0;
}

bool lcl_sync(FILE *file) {
  return fsync(fileno(file)) == 0;
}

void lcl_start_sync(FILE *file) {
  sync_file_range(fileno(file), 0, 0, SYNC_FILE_RANGE_WRITE);
}
