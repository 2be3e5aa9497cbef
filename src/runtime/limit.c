#include "runtime/limit.h"

#include "base/error.h"
#include "platform/host_memory.h"
#include "platform/process.h"
#include "runtime/device.h"

static const char variable[] = "LUNACL_MEMORY_LIMIT";

/* Left for the driver's compiler, which runs in this process. */
static const size_t compiler_reserve = 256 * LCL_MIB;

static const char *skip_spaces(const char *text) {
  return text + strspn(text, " \t\r\n");
}

/* Whether a word starts with those letters, in any case and whatever the locale is. */
static bool spells(const char *word, const char *letters) {
  for (; *letters; word++, letters++)
    if ((*word | ' ') != (*letters | ' '))
      return false;
  return true;
}

/* Not strtod, which follows the locale. */
static const char *parse_decimal(const char *text, double *value) {
  double divisor = 1;
  bool fraction = false;
  for (*value = 0;; text++) {
    if (*text == '.' && !fraction) {
      fraction = true;
    } else if (*text >= '0' && *text <= '9') {
      *value = *value * 10 + (*text - '0');
      divisor *= fraction ? 10 : 1;
    } else {
      *value /= divisor;
      return text;
    }
  }
}

size_t lcl_parse_size(const char *text, size_t total) {
  static const struct {
    const char *name;
    double bytes;
  } units[] = {{"", 1},       {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10}, {"kB", 1e3},
               {"M", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},     {"G", 0x1p30},   {"GiB", 0x1p30},
               {"GB", 1e9},   {"T", 0x1p40},   {"TiB", 0x1p40}, {"TB", 1e12}};
  double amount = 0, bytes = 0;
  const char *unit = skip_spaces(parse_decimal(skip_spaces(text), &amount));
  size_t length = strcspn(unit, " \t\r\n");
  if (*skip_spaces(unit + length))
    return 0;
  if (length == 1 && *unit == '%' && amount <= 100)
    bytes = (double)total * amount / 100;
  for (size_t i = 0; i < LCL_COUNT(units); i++)
    if (strlen(units[i].name) == length && spells(unit, units[i].name))
      bytes = amount * units[i].bytes;
  return bytes < (double)total ? (size_t)bytes : total;
}

static size_t share_of_host(void) {
  size_t available = lcl_host_memory_available("");
  available -= lcl_min(compiler_reserve, available / 2);
  return lcl_max(1, available / 4 * 3);
}

/* 0 if the variable is not set. */
static size_t limit_in_variable(lua_State *L, size_t total) {
  char room[LCL_PATH_SIZE];
  const char *setting = lcl_getenv(variable, room);
  if (!setting || !*skip_spaces(setting))
    return 0;
  size_t limit = lcl_parse_size(setting, total);
  if (!limit)
    lcl_invalid(L, "%s must be %s; got \"%s\"", variable, LCL_SIZE_FORMS, setting);
  return limit;
}

/* A card refuses what it cannot hold. The system grants it, and kills the process later. */
static size_t initial_limit(lua_State *L, const Device *device) {
  size_t limit = limit_in_variable(L, device->total);
  if (limit)
    return limit;
  return device->shares_host_memory ? lcl_min(device->total, share_of_host()) : device->total;
}

size_t lcl_host_limit(lua_State *L, bool ask_system) {
  size_t limit = ask_system ? share_of_host() : SIZE_MAX;
  char setting[LCL_PATH_SIZE];
  size_t wanted =
      lcl_getenv(variable, setting) ? limit_in_variable(L, lcl_host_memory_available("")) : 0;
  return lcl_min(lcl_min(limit, wanted ? wanted : limit), lcl_state(L)->ceiling);
}

size_t lcl_limit(lua_State *L, Device *device) {
  if (!device->limit)
    device->limit = initial_limit(L, device);
  return lcl_min(device->limit, device->state->ceiling);
}

void lcl_limit_set(lua_State *L, Device *device, size_t limit) {
  if (!limit) {
    device->limit = initial_limit(L, device);
    return;
  }
  if (limit > device->state->ceiling)
    lcl_invalid(L, "limit %s is above the %s that the host application allows",
                lcl_show_bytes(limit).chars, lcl_show_bytes(device->state->ceiling).chars);
  device->limit = limit;
}
