/* The tuned scrypt's functions in lunacl.scrypt.host, and its jobs as userdata. */
#include "binding.h"

#include "base/interrupt.h"
#include "base/wipe.h"
#include "job.h"

#define JOB "lunacl.scrypt.job"

/* Its user value keeps alive the strings that the workers read. The spans and the results follow.
 */
typedef struct {
  Job job;
  bool is_closed, is_done;
  Span spans[];
} Holder;

static uint64_t count_field(lua_State *L, const char *name, uint64_t most) {
  lua_getfield(L, 1, name);
  lua_Integer value = lua_tointeger(L, -1);
  luaL_argcheck(L, value >= 1 && (uint64_t)value <= most, 1, name);
  lua_pop(L, 1);
  return (uint64_t)value;
}

static const InstructionSet *instructions_field(lua_State *L) {
  lua_getfield(L, 1, "instructions");
  const InstructionSet *set = NULL;
  for (int i = 0; (set = lcl_instruction_set(i)); i++)
    if (strcmp(set->name, luaL_checkstring(L, -1)) == 0)
      break;
  luaL_argcheck(L, set, 1, "instructions");
  lua_pop(L, 1);
  return set;
}

static Task check_task(lua_State *L) {
  static const char *const cores[] = {"salsa", "chacha", NULL};
  luaL_checktype(L, 1, LUA_TTABLE);
  Task task = {.cost = {.instructions = instructions_field(L),
                        .n = count_field(L, "n", (uint64_t)1 << 32),
                        .gap = count_field(L, "gap", (uint64_t)1 << 32),
                        .r = (size_t)count_field(L, "r", 1 << 30)},
               .items = count_field(L, "items", INT32_MAX / 2),
               .p = count_field(L, "p", 1 << 30)};
  task.length = (size_t)count_field(L, "length", SIZE_MAX / 4 / task.items);
  luaL_argcheck(L, task.cost.n >= 2 && (task.cost.n & (task.cost.n - 1)) == 0, 1, "n");
  lua_getfield(L, 1, "core");
  task.cost.is_chacha = luaL_checkoption(L, -1, NULL, cores) == 1;
  lua_pop(L, 1);
  return task;
}

/* Takes the string on top into the table at `anchors`. */
static Span keep_string(lua_State *L, int anchors, size_t place) {
  Span span;
  luaL_checktype(L, -1, LUA_TSTRING);
  span.bytes = lua_tolstring(L, -1, &span.length);
  lua_rawseti(L, anchors, (lua_Integer)place + 1);
  return span;
}

/* host.job({core, n, r, p, items, length, gap, instructions}, passwords, salts) makes a job that
 * has not started. `salts` is a list or one string. For labels, the two are the commitment and the
 * packed indices. */
static int host_job(lua_State *L) {
  enum { HOLDER = 4, ANCHORS };
  Task task = check_task(L);
  const size_t items = (size_t)task.items, span_count = task.cost.is_chacha ? 2 : 2 * items;
  lua_settop(L, 3);
  Holder *holder =
      lua_newuserdatauv(L, sizeof *holder + span_count * sizeof(Span) + items * task.length, 1);
  memset(holder, 0, sizeof *holder);
  lua_createtable(L, (int)span_count, 0);
  Span *spans = holder->spans;
  for (size_t i = 0; i < span_count; i++) {
    int list = i < span_count / 2 ? 2 : 3;
    if (lua_istable(L, list))
      lua_geti(L, list, (lua_Integer)(i % items) + 1);
    else
      lua_pushvalue(L, list);
    spans[i] = keep_string(L, ANCHORS, i);
  }
  lua_setiuservalue(L, HOLDER, 1);
  if (task.cost.is_chacha) {
    luaL_argcheck(L, spans[0].length == 32 && spans[1].length == 8 * items, 2, "wrong length");
    task.commitment = spans[0].bytes, task.indices = spans[1].bytes;
  } else {
    task.passwords = spans, task.salts = spans + items;
  }
  task.results = (uint8_t *)(spans + span_count);
  holder->job.task = task;
  luaL_setmetatable(L, JOB);
  return 1;
}

/* job:start(workers, ways, in_background) returns false if there is no memory for one worker. */
static int job_start(lua_State *L) {
  Holder *holder = luaL_checkudata(L, 1, JOB);
  lua_Integer workers = luaL_checkinteger(L, 2), ways = luaL_checkinteger(L, 3);
  luaL_argcheck(L, !holder->job.workers && !holder->is_closed && !holder->is_done, 1, "used");
  luaL_argcheck(L, workers >= 1, 2, "out of range");
  luaL_argcheck(L, ways >= 1 && ways <= (holder->job.task.cost.gap > 1 ? 1 : ROMIX_MOST_WAYS), 3,
                "out of range");
  lua_pushboolean(L,
                  lcl_job_start(&holder->job, (size_t)workers, (size_t)ways, lua_toboolean(L, 4)));
  return 1;
}

/* job:wait(seconds) returns "new", "running", "done", "closed", or "orphan" in a child that was
 * forked while it ran. Only a running job makes it wait. A second result is true if no thread works
 * on it between these calls. */
static int job_wait(lua_State *L) {
  Holder *holder = luaL_checkudata(L, 1, JOB);
  Job *job = &holder->job;
  double seconds = luaL_checknumber(L, 2);
  luaL_argcheck(L, seconds >= 0 && seconds < 1, 2, "out of range");
  if (job->workers && !lcl_job_is_orphan(job) && lcl_job_wait(job, seconds)) {
    holder->is_done = true;
    lcl_job_stop(job);
  }
  lcl_give_way_to_interrupt(L);
  lua_pushstring(L, holder->is_closed        ? "closed"
                    : holder->is_done        ? "done"
                    : lcl_job_is_orphan(job) ? "orphan"
                    : job->workers           ? "running"
                                             : "new");
  lua_pushboolean(L, job->workers && !lcl_job_has_thread(job));
  return 2;
}

/* job:results(first, count) returns those results in one string, and the seconds that all took. */
static int job_results(lua_State *L) {
  const Holder *holder = luaL_checkudata(L, 1, JOB);
  const Task *task = &holder->job.task;
  uint64_t first = (uint64_t)luaL_checkinteger(L, 2), count = (uint64_t)luaL_checkinteger(L, 3);
  luaL_argcheck(L, holder->is_done && !holder->is_closed, 1, "not done");
  luaL_argcheck(L, first <= task->items && count <= task->items - first, 2, "out of range");
  lua_pushlstring(L, (const char *)task->results + first * task->length, count * task->length);
  lua_pushnumber(L, holder->job.ended - holder->job.began);
  return 2;
}

static int job_close(lua_State *L) {
  Holder *holder = luaL_checkudata(L, 1, JOB);
  const Task *task = &holder->job.task;
  lcl_job_stop(&holder->job);
  if (!holder->is_closed && task->passwords)
    lcl_wipe(task->results, task->items * task->length);
  holder->is_closed = true;
  return 0;
}

/* host.instruction_sets() lists those of this processor from the quickest, as {name = "sse2", 1, 2}
 * with the ways of each mixer. */
static int host_instruction_sets(lua_State *L) {
  lua_newtable(L);
  const InstructionSet *set = NULL;
  for (int i = 0; (set = lcl_instruction_set(i)); i++) {
    lua_newtable(L);
    lua_pushstring(L, set->name);
    lua_setfield(L, -2, "name");
    for (int j = 0; set->mixers[j]; j++) {
      lua_pushinteger(L, set->mixers[j]->ways);
      lua_rawseti(L, -2, j + 1);
    }
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

/* host.cores() is how many this thread can keep busy. */
static int host_cores(lua_State *L) {
  lua_pushinteger(L, lcl_core_count());
  return 1;
}

void lcl_open_tuned_scrypt(lua_State *L) {
  static const luaL_Reg functions[] = {{"job", host_job},
                                       {"instruction_sets", host_instruction_sets},
                                       {"cores", host_cores},
                                       {NULL, NULL}};
  static const luaL_Reg methods[] = {{"start", job_start},     {"wait", job_wait},
                                     {"results", job_results}, {"__close", job_close},
                                     {"__gc", job_close},      {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  luaL_newmetatable(L, JOB);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}
