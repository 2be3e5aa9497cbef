#include "icd.h"

#include "error.h"
#include "process.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>

enum { MOST_FILES = 32 };

static bool is_icd_file(const char *name) {
  size_t length = strlen(name);
  return length > 4 && strcmp(name + length - 4, ".icd") == 0;
}

static const char *setting(const char *name, const char *fallback) {
  const char *value = getenv(name);
  return value && *value ? value : fallback;
}

/* core.icd_files() returns the paths, where the loader looks, and whether that is a folder.
 * OCL_ICD_VENDORS may name a folder, one ICD file, or a library. */
static int core_icd_files(lua_State *L) {
  const char *folder = setting("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  const char *place = setting("OCL_ICD_VENDORS", folder);
  char names[MOST_FILES][NAME_MAX + 1];
  int count = 0;
  DIR *listing = opendir(place);
  bool is_folder = listing != NULL;
  if (is_folder) {
    for (struct dirent *entry = NULL; count < MOST_FILES && (entry = readdir(listing));)
      if (is_icd_file(entry->d_name))
        snprintf(names[count++], sizeof names[0], "%s", entry->d_name);
    closedir(listing);
  }

  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushfstring(L, "%s/%s", place, names[i]);
    lua_rawseti(L, -2, i + 1);
  }
  if (!is_folder && is_icd_file(place)) {
    if (strchr(place, '/'))
      lua_pushstring(L, place);
    else
      lua_pushfstring(L, "%s/%s", folder, place);
    lua_rawseti(L, -2, 1);
  }
  lua_pushstring(L, place);
  lua_pushboolean(L, is_folder);
  return 3;
}

typedef struct {
  char library[PATH_MAX];
  Text problem;
} Check;

/* Does what the loader does. The library stays loaded: few drivers survive being unloaded. */
static void try_library(void *data) {
  Check *check = data;
  void *library = dlopen(check->library, RTLD_LAZY | RTLD_LOCAL);
  if (!library) {
    lcl_text_add(&check->problem, "%s", dlerror());
    return;
  }
  void *(*find)(const char *) = NULL;
  cl_int (*list_platforms)(cl_uint, cl_platform_id *, cl_uint *) = NULL;
  *(void **)&find = dlsym(library, "clGetExtensionFunctionAddress");
  if (find)
    *(void **)&list_platforms = find("clIcdGetPlatformIDsKHR");
  cl_uint platforms = 0;
  if (!list_platforms)
    lcl_text_add(&check->problem, "%s is not an OpenCL driver", check->library);
  else if (list_platforms(0, NULL, &platforms) != CL_SUCCESS || platforms == 0)
    lcl_text_add(&check->problem,
                 "%s loads but offers no platform; its hardware or kernel module may be missing",
                 check->library);
}

static void read_library_name(const char *path, Check *check) {
  FILE *file = fopen(path, "re");
  if (!file) {
    lcl_text_add(&check->problem, "cannot read it: %s", strerror(errno));
    return;
  }
  if (fgets(check->library, sizeof check->library, file))
    check->library[strcspn(check->library, "\n")] = '\0';
  fclose(file);
  size_t length = strlen(check->library);
  if (length == 0)
    lcl_text_add(&check->problem, "it names no library");
  else if (strchr(" \t\r", check->library[length - 1]))
    lcl_text_add(&check->problem, "a space or a carriage return follows the library's name");
}

/* core.icd_check(path) returns the library that an ICD file names, and a problem or nil. Any other
 * path is taken for the library itself. */
static int core_icd_check(lua_State *L) {
  Check check = {0};
  const char *path = luaL_checkstring(L, 1);
  if (is_icd_file(path))
    read_library_name(path, &check);
  else
    snprintf(check.library, sizeof check.library, "%s", path);
  if (check.problem.length == 0 && !lcl_process_forked())
    lcl_process_load_drivers(try_library, &check);
  lua_pushlstring(L, check.library, strcspn(check.library, "\r"));
  lua_pushstring(L, check.problem.length ? check.problem.chars : NULL);
  return 2;
}

void lcl_open_icd(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"icd_files", core_icd_files}, {"icd_check", core_icd_check}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
