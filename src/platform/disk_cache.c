/* An entry is a file named after its key's hash: a Header, the whole key, then the value. */
#include "platform/disk_cache.h"

#include "platform/files.h"
#include "platform/process.h"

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

/* Variables, and what follows each. */
static const char *const places[][2] = {{"LUNACL_CACHE_DIR", ""},
                                        {"XDG_CACHE_HOME", "/lunacl"},
#if defined(_WIN32)
                                        {"LOCALAPPDATA", "/lunacl"}
#elif defined(__APPLE__)
                                        {"HOME", "/Library/Caches/lunacl"}
#else
                                        {"HOME", "/.cache/lunacl"}
#endif
};

/* Returns false if there is to be no cache. */
static bool find_folder(char *folder) {
  char base[LCL_PATH_SIZE];
  for (size_t i = 0; i < LCL_COUNT(places); i++)
    if (lcl_getenv(places[i][0], base) && *base)
      return strcmp(base, "off") != 0 &&
             snprintf(folder, LCL_PATH_SIZE, "%s%s", base, places[i][1]) < LCL_PATH_SIZE;
  return false;
}

static bool name_entry(char *path, const char *folder, Bytes key, const char *ending) {
  return snprintf(path, LCL_PATH_SIZE, "%s/%016llx%s%s", folder, (unsigned long long)hash(key),
                  suffix, ending) < LCL_PATH_SIZE;
}

static bool read_entry(const char *path, char *contents, size_t size) {
  FILE *file = lcl_open_file(path, OPEN_TO_READ, 0);
  if (!file)
    return false;
  bool whole = fread(contents, 1, size, file) == size;
  fclose(file);
  lcl_touch(path); /* pruning takes the longest unused */
  return whole;
}

size_t lcl_cache_entry_size(Bytes key) {
  char folder[LCL_PATH_SIZE], path[LCL_PATH_SIZE];
  FileStatus file;
  bool found = find_folder(folder) && name_entry(path, folder, key, "") &&
               lcl_path_status(path, &file) && file.kind == KIND_FILE && file.bytes <= capacity;
  return found ? (size_t)file.bytes : 0;
}

Bytes lcl_cache_read(Bytes key, char *room, size_t size) {
  char folder[LCL_PATH_SIZE], path[LCL_PATH_SIZE];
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
  for (char *slash = folder; (slash = strpbrk(slash + 1, LCL_SEPARATORS));) {
    char separator = *slash;
    *slash = '\0';
    lcl_make_folder(folder, 0700);
    *slash = separator;
  }
  lcl_make_folder(folder, 0700);
  return lcl_can_add_files(folder);
}

/* Removes the longest unused entry if the cache is over its capacity, and says whether it did. */
static bool prune_one(const char *folder) {
  char path[LCL_PATH_SIZE], oldest[LCL_PATH_SIZE] = "";
  int64_t oldest_time = 0;
  uint64_t total = 0;
  Listing *listing = lcl_open_listing(folder);
  if (!listing)
    return false;
  for (const char *name = NULL; (name = lcl_next_name(listing));) {
    FileStatus file;
    if (strspn(name, "0123456789abcdef") != 16 || strncmp(name + 16, suffix, strlen(suffix)) != 0 ||
        snprintf(path, LCL_PATH_SIZE, "%s/%s", folder, name) >= LCL_PATH_SIZE ||
        !lcl_path_status(path, &file))
      continue;
    total += file.bytes;
    if (!oldest[0] || file.modified < oldest_time) {
      memcpy(oldest, path, sizeof oldest);
      oldest_time = file.modified;
    }
  }
  lcl_close_listing(listing);
  return total > capacity && lcl_remove(oldest);
}

static bool write_entry(FILE *file, Bytes key, Bytes value) {
  Header header = header_for(key, value);
  const Bytes parts[] = {{(const char *)&header, sizeof header}, key, value};
  bool whole = true;
  for (size_t i = 0; i < LCL_COUNT(parts) && whole; i++)
    whole = fwrite(parts[i].chars, 1, parts[i].length, file) == parts[i].length;
  return fclose(file) == 0 && whole;
}

static FILE *open_temporary(char *path, const char *folder, Bytes key) {
  unsigned long long unique = 0;
  char ending[20];
  if (!lcl_random_bytes((char *)&unique, sizeof unique))
    return NULL;
  snprintf(ending, sizeof ending, ".%016llx", unique);
  return name_entry(path, folder, key, ending) ? lcl_open_file(path, OPEN_TO_CREATE, 0600) : NULL;
}

bool lcl_cache_write(Bytes key, Bytes value) {
  char folder[LCL_PATH_SIZE], path[LCL_PATH_SIZE], temporary[LCL_PATH_SIZE];
  FILE *file = lcl_cache_folder(folder) && name_entry(path, folder, key, "")
                   ? open_temporary(temporary, folder, key)
                   : NULL;
  bool stored = file && write_entry(file, key, value) && lcl_rename(temporary, path);
  if (file && !stored)
    lcl_remove(temporary);
  while (stored && prune_one(folder))
    continue;
  return stored;
}

bool lcl_cache_folder(char *folder) {
  return find_folder(folder) && make_folder(folder);
}
