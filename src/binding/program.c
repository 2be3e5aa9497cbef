/* The program class, and the calls from which lunacl.runtime.program builds and caches one. */
#include "binding/parts.h"

#include "binding/arguments.h"
#include "binding/object.h"
#include "runtime/program.h"

static int push_property(lua_State *L, const Handle *handle, cl_uint property) {
  size_t size = lcl_program_query(L, handle, property, NULL, 0);
  luaL_Buffer result;
  char *bytes = luaL_buffinitsize(L, &result, size);
  if (size > 0)
    lcl_program_query(L, handle, property, bytes, size);
  luaL_pushresultsize(&result, property == CL_PROGRAM_BINARIES ? size : strnlen(bytes, size));
  return 1;
}

/* Pushes the kernels' names as their author wrote them. A binary does not tell whether that was
 * with PoCL's prefix; if so, they differ from the cached ones, and the source is built again. */
static void push_names(lua_State *L, const Build *build) {
  push_property(L, build->handle, CL_PROGRAM_KERNEL_NAMES);
  const size_t prefix = strlen(LCL_POCL_PREFIX);
  const char *rest = lua_tostring(L, -1);
  luaL_Buffer names;
  luaL_buffinit(L, &names);
  while (*rest) {
    int length = (int)strcspn(rest, ";");
    bool is_renamed = strncmp(rest, LCL_POCL_PREFIX, prefix) == 0 && build->form != CODE_IL &&
                      (build->form == CODE_BINARY ||
                       !strstr(build->code, lcl_phrase("%.*s", length, rest).chars));
    const char *start = is_renamed ? rest + prefix : rest;
    rest += length + (rest[length] == ';');
    luaL_addlstring(&names, start, (size_t)(rest - start));
  }
  luaL_pushresult(&names);
  lua_remove(L, -2);
}

/* Returns the program, or nil and the compiler's log. With true for a fourth argument it only
 * starts the build, and returns what to give there once core.is_built says so. */
static int build_program(lua_State *L, CodeForm form) {
  const Device *device = lcl_check_device(L);
  luaL_argcheck(L, form != CODE_IL || device->create_with_il, 1, "it takes no SPIR-V");
  Build build = {.options = luaL_checkstring(L, 3), .form = form};
  build.code = luaL_checklstring(L, 2, &build.length);
  lua_settop(L, 4);
  build.handle = luaL_testudata(L, 4, LCL_PROGRAM);
  build.only_starts = !build.handle && lua_toboolean(L, 4);
  build.handle = build.handle ? build.handle : lcl_handle_new(L, 1, LCL_PROGRAM, sizeof(Handle));
  int program = lua_gettop(L);
  lcl_program_build(L, &build);
  if (build.only_starts)
    return 1;
  if (build.verdict == CL_SUCCESS) {
    push_names(L, &build);
    lua_setiuservalue(L, program, USER_VALUE_OWN);
    return 1;
  }
  lua_toclose(L, program);
  lua_pushnil(L);
  lua_pushfstring(L, "%s\n", lcl_show_status(build.verdict).chars);
  if (form != CODE_BINARY && lcl_program_check(L, build.handle)) {
    push_property(L, build.handle, CL_PROGRAM_BUILD_LOG);
    lua_concat(L, 2);
  }
  return 2;
}

/* core.build(device, source, options) */
static int core_build(lua_State *L) {
  return build_program(L, CODE_SOURCE);
}

/* core.build_binary(device, binary, options) */
static int core_build_binary(lua_State *L) {
  return build_program(L, CODE_BINARY);
}

/* core.build_il(device, module, options) */
static int core_build_il(lua_State *L) {
  return build_program(L, CODE_IL);
}

/* core.is_built(program) */
static int core_is_built(lua_State *L) {
  lua_pushboolean(L, lcl_program_is_built(L, lcl_check_self(L, LCL_PROGRAM)));
  return 1;
}

/* core.log(program) */
static int core_log(lua_State *L) {
  return push_property(L, lcl_check_self(L, LCL_PROGRAM), CL_PROGRAM_BUILD_LOG);
}

/* core.binary(program) */
static int core_binary(lua_State *L) {
  return push_property(L, lcl_check_self(L, LCL_PROGRAM), CL_PROGRAM_BINARIES);
}

/* core.kernel_names(program) returns them joined by semicolons. */
static int core_kernel_names(lua_State *L) {
  lcl_check_self(L, LCL_PROGRAM);
  if (lua_getiuservalue(L, 1, USER_VALUE_OWN) != LUA_TSTRING)
    lua_pushliteral(L, "");
  return 1;
}

static int program_close(lua_State *L) {
  lcl_resource_free(lcl_check_self(L, LCL_PROGRAM));
  return 0;
}

static int program_free(lua_State *L) {
  lcl_check_arity(L, 1, "program:free()");
  return program_close(L);
}

static int program_tostring(lua_State *L) {
  core_kernel_names(L);
  const char *names = luaL_gsub(L, lua_tostring(L, -1), ";", ", ");
  lcl_handle_push_description(L, lua_touserdata(L, 1), lua_pushfstring(L, "program {%s}", names));
  return 1;
}

const luaL_Reg lcl_program_metamethods[] = {{"__gc", program_close},
                                            {"__close", program_close},
                                            {"__tostring", program_tostring},
                                            {NULL, NULL}};

const luaL_Reg lcl_program_methods[] = {{"free", program_free}, {NULL, NULL}};

const luaL_Reg lcl_program_functions[] = {{"build", core_build},
                                          {"build_binary", core_build_binary},
                                          {"build_il", core_build_il},
                                          {"is_built", core_is_built},
                                          {"log", core_log},
                                          {"binary", core_binary},
                                          {"kernel_names", core_kernel_names},
                                          {NULL, NULL}};
