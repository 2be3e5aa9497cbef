#include "platform/files.h"

#include "platform/posix/attributes.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(LCL_PATH_SIZE >= PATH_MAX, "realpath needs that much room");

static FILE *give_up(int descriptor) {
  int cause = errno;
  close(descriptor);
  errno = cause;
  return NULL;
}

FILE *lcl_open_file(const char *path, OpenWay way, int permissions) {
  static const char *const modes[] = {"rb", "wb", "r+b", "r+b", "rb"};
  static const int flags[] = {O_RDONLY, O_WRONLY, O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_EXCL,
                              O_RDONLY};
  bool takes_any = way == OPEN_TO_DRAIN;
  int descriptor = open(path, flags[way] | O_CLOEXEC | (takes_any ? 0 : O_NONBLOCK), permissions);
  if (descriptor < 0)
    return NULL;
  struct stat status;
  if (fstat(descriptor, &status) != 0)
    return give_up(descriptor);
  if (!takes_any && !S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return give_up(descriptor);
  }
  FILE *file = fdopen(descriptor, modes[way]);
  return file ? file : give_up(descriptor);
}

static bool describe(const struct stat *found, FileStatus *status) {
  *status = (FileStatus){.kind = S_ISREG(found->st_mode)   ? KIND_FILE
                                 : S_ISDIR(found->st_mode) ? KIND_FOLDER
                                                           : KIND_OTHER,
                         .permissions = (int)(found->st_mode & 0777),
                         .bytes = (uint64_t)found->st_size,
                         .names = found->st_nlink,
                         .volume = (uint64_t)found->st_dev,
                         .number = found->st_ino,
                         .modified = found->st_mtime};
  return true;
}

bool lcl_path_status(const char *path, FileStatus *status) {
  struct stat found;
  return stat(path, &found) == 0 && describe(&found, status);
}

bool lcl_file_status(FILE *file, FileStatus *status) {
  struct stat found;
  return fstat(fileno(file), &found) == 0 && describe(&found, status);
}

bool lcl_real_path(const char *path, char *real) {
  return realpath(path, real) != NULL;
}

bool lcl_read_link(const char *path, char *target) {
  ssize_t length = readlink(path, target, LCL_PATH_SIZE - 1);
  if (length >= 0)
    target[length] = '\0';
  return length >= 0;
}

bool lcl_make_folder(const char *path, int permissions) {
  return mkdir(path, (mode_t)permissions) == 0;
}

bool lcl_can_add_files(const char *folder) {
  return access(folder, W_OK | X_OK) == 0;
}

bool lcl_remove(const char *path) {
  return remove(path) == 0;
}

bool lcl_rename(const char *from, const char *to) {
  return rename(from, to) == 0;
}

void lcl_touch(const char *path) {
  utimensat(AT_FDCWD, path, NULL, 0);
}

Listing *lcl_open_listing(const char *folder) {
  return (Listing *)opendir(folder);
}

const char *lcl_next_name(Listing *listing) {
  const struct dirent *entry = readdir((DIR *)listing);
  return entry ? entry->d_name : NULL;
}

void lcl_close_listing(Listing *listing) {
  closedir((DIR *)listing);
}

int lcl_lock_file(FILE *file) {
  return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 ? 1 : errno == EWOULDBLOCK ? 0 : -1;
}

int lcl_lock_folder(const char *folder, FILE **holder) {
  FILE *file = lcl_open_file(folder, OPEN_TO_DRAIN, 0);
  int outcome = file ? lcl_lock_file(file) : -1;
  if (outcome == 1)
    *holder = file;
  else if (file)
    fclose(file);
  return outcome;
}

ptrdiff_t lcl_read_at(FILE *file, char *bytes, size_t count, uint64_t position) {
  ssize_t got = 0;
  while ((got = pread(fileno(file), bytes, count, (off_t)position)) < 0 && errno == EINTR)
    continue;
  return got;
}

bool lcl_truncate(FILE *file, uint64_t bytes) {
  return ftruncate(fileno(file), (off_t)bytes) == 0;
}

/* Another group changes nothing if it has the rights of everyone. An owner who becomes a mere
 * member of the group loses nothing if that may read and write as the owner did. */
static bool gives_same_access(const struct stat *own, const struct stat *model) {
  const mode_t user = model->st_mode >> 6 & 7, group = model->st_mode >> 3 & 7;
  const mode_t others = model->st_mode & 7;
  return (own->st_mode & 0777) == (model->st_mode & 0777) &&
         (own->st_gid == model->st_gid || group == others) &&
         (own->st_uid == model->st_uid || (user & ~group & (S_IROTH | S_IWOTH)) == 0);
}

/* It goes by the outcome, since a file system with one owner and mode for all refuses the calls. */
bool lcl_imitate(FILE *file, FILE *model) {
  const int to = fileno(file), from = fileno(model);
  struct stat own, wanted;
  if (fstat(from, &wanted) != 0)
    return false;
  if (fchown(to, wanted.st_uid, wanted.st_gid) != 0)
    (void)!fchown(to, (uid_t)-1, wanted.st_gid);
  const bool has_attributes = lcl_copy_attributes(to, from);
  fchmod(to, wanted.st_mode & 0777);
  return has_attributes && fstat(to, &own) == 0 && gives_same_access(&own, &wanted);
}

void lcl_sync_folder(const char *path) {
  int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
}
