/* An entry is a file named after its key's hash: a Header, the whole key, then the value. */
#include "platform/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static const size_t capacity = 256 * LCL_MIB;
static const char suffix[] = ".lunacl";

typedef struct {
  char magic[8];
  uint64_t key_length, value_length, value_hash;
} Header;

/* FNV-1a. It finds damage; a collision of names is settled by the stored key. */
static uint64_t hash(Bytes bytes) {
  uint64_t sum = 0xCBF29CE484222325U;
  for (size_t i = 0; i < bytes.length; i++)
    sum = (sum ^ (unsigned char)bytes.chars[i]) * 0x100000001B3U;
  return sum;
}

static Header header_for(Bytes key, Bytes value) {
  return (Header){"lunacl1", key.length, value.length, hash(value)};
}

/* Returns false if there is to be no cache. */
static bool find_folder(char *folder) {
  static const char *const places[][2] = {
      {"LUNACL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/lunacl"}, {"HOME", "/.cache/lunacl"}};
  for (size_t i = 0; i < LCL_COUNT(places); i++) {
    const char *base = getenv(places[i][0]);
    if (base && *base)
      return strcmp(base, "off") != 0 &&
             snprintf(folder, PATH_MAX, "%s%s", base, places[i][1]) < PATH_MAX;
  }
  return false;
}

static bool name_entry(char *path, const char *folder, Bytes key, const char *ending) {
  return snprintf(path, PATH_MAX, "%s/%016llx%s%s", folder, (unsigned long long)hash(key), suffix,
                  ending) < PATH_MAX;
}

static bool read_entry(const char *path, char *contents, size_t size) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return false;
  bool whole = fread(contents, 1, size, file) == size;
  futimens(fileno(file), NULL); /* pruning takes the longest unused */
  fclose(file);
  return whole;
}

size_t lcl_cache_entry_size(Bytes key) {
  char folder[PATH_MAX], path[PATH_MAX];
  struct stat file;
  bool found = find_folder(folder) && name_entry(path, folder, key, "") && stat(path, &file) == 0 &&
               S_ISREG(file.st_mode) && (size_t)file.st_size <= capacity;
  return found ? (size_t)file.st_size : 0;
}

Bytes lcl_cache_read(Bytes key, char *room, size_t size) {
  char folder[PATH_MAX], path[PATH_MAX];
  size_t lead = sizeof(Header) + key.length;
  if (size < lead || !find_folder(folder) || !name_entry(path, folder, key, "") ||
      !read_entry(path, room, size))
    return (Bytes){0};
  Bytes value = {room + lead, size - lead};
  Header expected = header_for(key, value);
  bool sound = memcmp(room, &expected, sizeof expected) == 0 &&
               memcmp(room + sizeof expected, key.chars, key.length) == 0;
  return sound ? value : (Bytes){0};
}

static bool make_folder(char *folder) {
  for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(folder, 0700);
    *slash = '/';
  }
  mkdir(folder, 0700);
  return access(folder, W_OK | X_OK) == 0;
}

/* Removes the longest unused entry if the cache is over its capacity, and says whether it did. */
static bool prune_one(DIR *listing) {
  char oldest[NAME_MAX + 1] = "";
  time_t oldest_time = 0;
  size_t total = 0;
  rewinddir(listing);
  for (struct dirent *entry = NULL; (entry = readdir(listing));) {
    struct stat file;
    if (strspn(entry->d_name, "0123456789abcdef") != 16 ||
        strncmp(entry->d_name + 16, suffix, strlen(suffix)) != 0 ||
        fstatat(dirfd(listing), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    total += (size_t)file.st_size;
    if (!oldest[0] || file.st_mtime < oldest_time) {
      snprintf(oldest, sizeof oldest, "%s", entry->d_name);
      oldest_time = file.st_mtime;
    }
  }
  return total > capacity && unlinkat(dirfd(listing), oldest, 0) == 0;
}

static void prune(const char *folder) {
  DIR *listing = opendir(folder);
  if (!listing)
    return;
  while (prune_one(listing))
    continue;
  closedir(listing);
}

static bool write_entry(int descriptor, Bytes key, Bytes value) {
  Header header = header_for(key, value);
  const Bytes parts[] = {{(const char *)&header, sizeof header}, key, value};
  bool whole = true;
  for (size_t i = 0; i < LCL_COUNT(parts) && whole; i++)
    whole = write(descriptor, parts[i].chars, parts[i].length) == (ssize_t)parts[i].length;
  return close(descriptor) == 0 && whole;
}

bool lcl_cache_write(Bytes key, Bytes value) {
  char folder[PATH_MAX], path[PATH_MAX], temporary[PATH_MAX];
  int descriptor = -1;
  if (find_folder(folder) && make_folder(folder) && name_entry(path, folder, key, "") &&
      name_entry(temporary, folder, key, ".XXXXXX"))
    descriptor = mkostemp(temporary, O_CLOEXEC);
  bool stored =
      descriptor >= 0 && write_entry(descriptor, key, value) && rename(temporary, path) == 0;
  if (stored)
    prune(folder);
  else if (descriptor >= 0)
    unlink(temporary);
  return stored;
}

bool lcl_cache_folder(char *folder) {
  return find_folder(folder) && make_folder(folder);
}
