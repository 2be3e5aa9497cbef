#include "platform/icd.h"

#include "platform/files.h"
#include "platform/library.h"
#include "platform/process.h"

/* Does what the loader does. */
static void try_library(void *data) {
  IcdCheck *check = data;
  void *library = lcl_load_library(check->library, &check->problem);
  if (!library)
    return;
  void *(*find)(const char *) = NULL;
  cl_int (*list_platforms)(cl_uint, cl_platform_id *, cl_uint *) = NULL;
  *(void **)&find = lcl_find_function(library, "clGetExtensionFunctionAddress");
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
  FILE *file = lcl_open_file(path, OPEN_TO_READ, 0);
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
  if (lcl_is_icd_file(path))
    read_library_name(path, check);
  else
    snprintf(check->library, sizeof check->library, "%s", path);
  if (check->problem.length == 0 && !lcl_process_forked())
    lcl_process_load_drivers(try_library, check);
}
