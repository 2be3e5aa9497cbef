#include "platform/files.h"

#include "platform/posix/attributes.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Users' own attributes, and access lists. Others, such as security labels, are the system's to
 * give. */
static bool must_keep(const char *name) {
  return strncmp(name, "user.", strlen("user.")) == 0 ||
         strncmp(name, "system.", strlen("system.")) == 0;
}

bool lcl_copy_attributes(int to, int from) {
  char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
  if (!names)
    return false;
  char *value = names + XATTR_LIST_MAX;
  fremovexattr(to, "system.posix_acl_access"); /* which the folder may have handed down */
  ssize_t length = flistxattr(from, names, XATTR_LIST_MAX);
  bool is_copied = length >= 0 || errno == ENOTSUP;
  for (const char *name = names; is_copied && name - names < length; name += strlen(name) + 1) {
    ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
    is_copied = (size >= 0 && fsetxattr(to, name, value, (size_t)size, 0) == 0) || !must_keep(name);
  }
  free(names);
  return is_copied;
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
