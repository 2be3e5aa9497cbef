#include "file.h"

#include <errno.h>
#include <string.h>

static void note(TiffFile *file, const char *problem) {
  if (!file->problem[0])
    snprintf(file->problem, sizeof file->problem, "%s", problem);
}

/* Some of libtiff's messages start with the file's name, which is empty here. */
static int note_error(TIFF *tiff, void *state, const char *module, const char *format,
                      va_list arguments) {
  (void)tiff, (void)module;
  char message[sizeof((TiffFile *)state)->problem];
  vsnprintf(message, sizeof message, format, arguments);
  note(state, message + strspn(message, ": "));
  return true;
}

/* libtiff only warns of much damage, and makes pixels up. These warnings alone cost none. */
static bool is_harmless(const char *warning) {
  static const char *const parts[] = {"Old-style LZW", "old-style JPEG", "with progressive mode",
                                      "JPEG strip size exceeds", "Subsampling"};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    if (strstr(warning, parts[i]))
      return true;
  return false;
}

static int heed_warning(TIFF *tiff, void *state, const char *module, const char *format,
                        va_list arguments) {
  TiffFile *file = state;
  file->is_cut |= strstr(format, "IO error") != NULL;
  file->has_undeclared_samples |= strstr(format, "Defining non-color channels") != NULL;
  if (file->is_decoding && !is_harmless(format))
    note_error(tiff, state, module, format, arguments);
  return true;
}

/* It fails after Ctrl-C, which ends even a long call of libtiff's. */
static tmsize_t read_bytes(thandle_t state, void *bytes, tmsize_t length) {
  TiffFile *file = state;
  if (!file->file || lcl_pending_interrupt(file->L))
    return 0;
  tmsize_t got = (tmsize_t)fread(bytes, 1, (size_t)length, file->file);
  if (got < length)
    note(file, ferror(file->file) ? "a read failed" : "it is truncated");
  return got;
}

static tmsize_t write_bytes(thandle_t state, void *bytes, tmsize_t length) {
  TiffFile *file = state;
  if (file->file && fwrite(bytes, 1, (size_t)length, file->file) == (size_t)length)
    return length;
  note(file, strerror(errno));
  return 0;
}

static toff_t seek(thandle_t state, toff_t offset, int origin) {
  TiffFile *file = state;
  if (file->file && fseeko(file->file, (off_t)offset, origin) == 0)
    return (toff_t)ftello(file->file);
  note(file, errno == EINVAL ? "it is truncated" : strerror(errno)); /* a seek may write */
  return (toff_t)-1;
}

static toff_t size_of(thandle_t state) {
  toff_t place = seek(state, 0, SEEK_CUR), size = seek(state, 0, SEEK_END);
  return seek(state, place, SEEK_SET) == (toff_t)-1 ? 0 : size;
}

static int leave_open(thandle_t state) {
  (void)state;
  return 0;
}

/* libtiff would finish a file that an error has left half written. */
static int close_tiff(lua_State *L) {
  TiffFile *file = lua_touserdata(L, 1);
  file->file = NULL;
  if (file->tiff)
    TIFFClose(file->tiff);
  return 0;
}

TiffFile *lcl_push_tiff(lua_State *L, FILE *stream, const char *mode, double most_bytes) {
  TiffFile *file = lcl_push_closing(L, sizeof *file, close_tiff);
  file->L = L, file->file = stream;
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  if (!options)
    lcl_raise_damage(L, "libtiff is out of memory");
  TIFFOpenOptionsSetErrorHandlerExtR(options, note_error, file);
  TIFFOpenOptionsSetWarningHandlerExtR(options, heed_warning, file);
  if (most_bytes < (double)TIFF_TMSIZE_T_MAX)
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, (tmsize_t)most_bytes);
  file->tiff = TIFFClientOpenExt("", mode, file, read_bytes, write_bytes, seek, leave_open, size_of,
                                 NULL, NULL, options);
  TIFFOpenOptionsFree(options);
  if (!file->tiff)
    lcl_check_tiff(file, false);
  return file;
}

void lcl_check_tiff(const TiffFile *file, bool succeeded) {
  lcl_give_way_to_interrupt(file->L);
  if (!succeeded || file->problem[0])
    lcl_raise_damage(file->L, "%s", file->problem[0] ? file->problem : "it is damaged");
}

unsigned lcl_tiff_short(const TiffFile *file, uint32_t tag, uint16_t otherwise) {
  TIFFGetFieldDefaulted(file->tiff, tag, &otherwise);
  return otherwise;
}
