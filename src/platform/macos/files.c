#include "platform/files.h"

#include "platform/posix/attributes.h"

#include <copyfile.h>
#include <fcntl.h>
#include <unistd.h>

bool lcl_copy_attributes(int to, int from) {
  return fcopyfile(from, to, NULL, COPYFILE_ACL | COPYFILE_XATTR) == 0 || errno == ENOTSUP;
}

size_t lcl_copy_range(FILE *to, FILE *from, uint64_t position, size_t bytes) {
  (void)to, (void)from, (void)position, (void)bytes;
  return 0; /* the system clones whole files only */
}

/* fsync stops at the drive's own cache. It is all that some file systems have. */
bool lcl_sync(FILE *file) {
  return fcntl(fileno(file), F_FULLFSYNC) != -1 || fsync(fileno(file)) == 0;
}

void lcl_start_sync(FILE *file) {
  (void)file; /* there is no call that does not wait */
}
