#include "platform/files.h"

#include "platform/posix/attributes.h"

#include <copyfile.h>
#include <fcntl.h>
#include <unistd.h>

bool lcl_copy_attributes(int to, int from) {
  return fcopyfile(from, to, NULL, COPYFILE_ACL | COPYFILE_XATTR) == 0 || errno == ENOTSUP;
}

bool lcl_reserve(FILE *file, uint64_t bytes) {
  FileStatus status;
  if (!lcl_file_status(file, &status) || status.bytes >= bytes)
    return true;
  fstore_t more = {.fst_flags = F_ALLOCATEALL,
                   .fst_posmode = F_PEOFPOSMODE,
                   .fst_length = (off_t)(bytes - status.bytes)};
  return fcntl(fileno(file), F_PREALLOCATE, &more) != -1 ||
         (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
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
