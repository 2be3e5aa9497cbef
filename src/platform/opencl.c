#include "platform/opencl.h"

#include "platform/library.h"
#include "platform/process.h"
#include "platform/threads.h"

#if defined(_WIN32)
static const char usual_name[] = "OpenCL.dll";
static const char advice[] = "install your GPU's driver, which brings it";
#elif defined(__APPLE__)
static const char usual_name[] = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
static const char advice[] = "install one, and name it in LUNACL_OPENCL_LIBRARY";
#else
static const char usual_name[] = "libOpenCL.so.1";
static const char advice[] = "install it with your GPU's OpenCL driver, or with PoCL to run on the "
                             "CPU (Debian and Ubuntu: apt-get install pocl-opencl-icd)";
#endif

OpenCL lcl_api;
static Text problem;

typedef struct {
  void *library;
  bool was_named;
  const char *missing; /* the last function that was not found */
} Search;

/* As a linker would, this prefers what the host has linked or the user has preloaded. */
static void *find(Search *search, const char *name) {
  void *function = search->was_named ? NULL : lcl_find_function(NULL, name);
  if (!function && search->library)
    function = lcl_find_function(search->library, name);
  if (!function)
    search->missing = name;
  return function;
}

#define FIND(name) *(void **)&lcl_api.name = find(&search, #name);

static void load(void) {
  char setting[LCL_PATH_SIZE];
  Text cause = {0};
  Search search = {.was_named = lcl_getenv("LUNACL_OPENCL_LIBRARY", setting) && *setting};
  const char *name = search.was_named ? setting : usual_name;
  search.library = lcl_load_library(name, &cause);
  LCL_NEEDED_FUNCTIONS(FIND)
  if (search.missing && search.library)
    lcl_text_add(&problem, "the OpenCL loader %s has no %s, so it is not one for OpenCL 1.2", name,
                 search.missing);
  else if (search.missing)
    lcl_text_add(&problem, "the OpenCL loader does not load (%s); %s", cause.chars,
                 search.was_named ? "correct LUNACL_OPENCL_LIBRARY, or unset it" : advice);
  LCL_SVM_FUNCTIONS(FIND)
  lcl_api.has_svm = !search.missing;
  FIND(clCreateProgramWithIL)
}

const char *lcl_load_opencl(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return problem.length > 0 ? problem.chars : NULL;
}
