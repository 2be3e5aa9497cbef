#include "platform/icd.h"

#include "platform/process.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>

static bool is_icd_file(const char *name) {
  size_t length = strlen(name);
  return length > 4 && strcmp(name + length - 4, ".icd") == 0;
}

static const char *setting(const char *name, const char *fallback) {
  const char *value = getenv(name);
  return value && *value ? value : fallback;
}

void lcl_list_icd_files(IcdFiles *files) {
  const char *vendors = setting("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  files->count = 0;
  files->folder = files->place = setting("OCL_ICD_VENDORS", vendors);
  DIR *listing = opendir(files->place);
  files->is_folder = listing != NULL;
  if (listing) {
    for (struct dirent *entry = NULL; files->count < ICD_MOST_FILES && (entry = readdir(listing));)
      if (is_icd_file(entry->d_name))
        snprintf(files->names[files->count++], sizeof files->names[0], "%s", entry->d_name);
    closedir(listing);
  } else if (is_icd_file(files->place)) {
    files->folder = strchr(files->place, '/') ? NULL : vendors;
    snprintf(files->names[files->count++], sizeof files->names[0], "%s", files->place);
  }
}

/* Does what the loader does. The library stays loaded: few drivers survive being unloaded. */
static void try_library(void *data) {
  IcdCheck *check = data;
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

static void read_library_name(const char *path, IcdCheck *check) {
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

void lcl_check_icd(const char *path, IcdCheck *check) {
  *check = (IcdCheck){0};
  if (is_icd_file(path))
    read_library_name(path, check);
  else
    snprintf(check->library, sizeof check->library, "%s", path);
  if (check->problem.length == 0 && !lcl_process_forked())
    lcl_process_load_drivers(try_library, check);
}
