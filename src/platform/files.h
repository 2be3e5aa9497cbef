/* Files and folders. A function that fails returns false or NULL, and sets errno.
 *
 * On Windows a path is UTF-8. One that is not is taken to be in the system's code page, as Lua's
 * own `arg` and os.getenv give it. */
#ifndef LCL_FILES_H
#define LCL_FILES_H

#include "base/base.h"

#include <errno.h>

#ifdef _WIN32
#define LCL_SEPARATORS "/\\"
#else
#define LCL_SEPARATORS "/"
#endif

typedef enum {
  OPEN_TO_READ,
  OPEN_TO_WRITE,  /* needs a file, and keeps its contents */
  OPEN_TO_UPDATE, /* makes a missing one */
  OPEN_TO_CREATE, /* refuses one that exists */
  OPEN_TO_DRAIN   /* reads a pipe or a terminal too */
} OpenWay;

/* But for the last way, only a regular file opens, so that a pipe cannot block the call: errno is
 * EISDIR or ESPIPE for any other. No child process inherits it. Windows has no `permissions`: there
 * a new file has those of its folder. */
FILE *lcl_open_file(const char *path, OpenWay way, int permissions);

typedef enum { KIND_FILE, KIND_FOLDER, KIND_OTHER } FileKind;

typedef struct {
  FileKind kind;
  int permissions;
  uint64_t bytes, names;
  uint64_t volume, number; /* the same for all names of one file */
  int64_t modified;        /* greater for a later one */
} FileStatus;

bool lcl_path_status(const char *path, FileStatus *status);
bool lcl_file_status(FILE *file, FileStatus *status);

/* Each fills LCL_PATH_SIZE bytes: with no links and dots, and with what a symbolic link holds. */
bool lcl_real_path(const char *path, char *real);
bool lcl_read_link(const char *path, char *target);

bool lcl_make_folder(const char *path, int permissions);
bool lcl_can_add_files(const char *folder);

/* A file or an empty folder. */
bool lcl_remove(const char *path);

/* Replaces whatever file `to` is, in one step. On FAT, and before Windows 10, it fails with EBUSY
 * while a program has that file open. */
bool lcl_rename(const char *from, const char *to);

/* Makes now the time at which it was last changed. */
void lcl_touch(const char *path);

typedef struct Listing Listing;

Listing *lcl_open_listing(const char *folder);
/* NULL after the last. It lasts until the next call. */
const char *lcl_next_name(Listing *listing);
void lcl_close_listing(Listing *listing);

/* Each returns 1 with the lock, 0 if another holds it, and -1 on failure. A lock keeps nobody from
 * reading, and ends with the file or the process. A folder's is held by a file of its own. */
int lcl_lock_file(FILE *file);
int lcl_lock_folder(const char *folder, FILE **holder);

/* The rest pass the FILE's buffer by, so flush that first. */

/* Returns how many bytes it read, 0 at the end, or -1. */
ptrdiff_t lcl_read_at(FILE *file, char *bytes, size_t count, uint64_t position);

bool lcl_truncate(FILE *file, uint64_t bytes);

/* Has the system copy a range to the same place, which on Btrfs and XFS takes no room. Returns how
 * many bytes it did copy, which may be none. */
size_t lcl_copy_range(FILE *to, FILE *from, uint64_t position, size_t bytes);

/* Gives a new file the model's permissions, group, access list and attributes, and its owner where
 * the system allows that. Returns false if anyone would lose or gain access. */
bool lcl_imitate(FILE *file, FILE *model);

/* Returns once what was written is on the disk. */
bool lcl_sync(FILE *file);

/* Has the disk begin on that, so that a later sync has little left. */
void lcl_start_sync(FILE *file);

/* Makes a folder's names durable, where the file system can. */
void lcl_sync_folder(const char *path);

#endif
