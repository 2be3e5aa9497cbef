#include "platform/icd.h"

#include "platform/files.h"

static const char *setting(const char *name, const char *fallback) {
  const char *value = getenv(name);
  return value && *value ? value : fallback;
}

void lcl_list_icd_files(IcdFiles *files) {
  const char *vendors = setting("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  files->count = 0;
  files->folder = files->place = setting("OCL_ICD_VENDORS", vendors);
  Listing *listing = lcl_open_listing(files->place);
  files->is_folder = listing != NULL;
  if (listing) {
    for (const char *name = NULL; files->count < ICD_MOST_FILES && (name = lcl_next_name(listing));)
      if (lcl_is_icd_file(name))
        snprintf(files->names[files->count++], sizeof files->names[0], "%s", name);
    lcl_close_listing(listing);
  } else if (lcl_is_icd_file(files->place)) {
    files->folder = strchr(files->place, '/') ? NULL : vendors;
    snprintf(files->names[files->count++], sizeof files->names[0], "%s", files->place);
  }
}
