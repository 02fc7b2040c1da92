/* A worker process: it confines itself, loads one script, and answers one agenda after another.
 * A state is unpacked for each call and packed after it. So a call that fails leaves no trace in
 * it, and a call sees the same whether or not the worker has just started. */
#include "base/clock.h"
#include "base/report.h"
#include "compute/lua/confine.h"
#include "compute/lua/marshal.h"
#include "compute/lua/protocol.h"
#include "compute/lua/sandbox.h"
#include "compute/lua/script.h"
#include "query/channel.h"

#include <lauxlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Then it ends, and the hub starts another when it needs one. */
#define IDLE_MAX MINUTE

struct worker {
    struct channel channel;
    struct slate *slate;
    struct sandbox sandbox;
    int function; /* in Lua's registry */
    struct packing result, state;
    unsigned step;

    /* Of the frame that is being answered. */
    struct reader frame;
    struct slice names;
    struct slice states[AGENDA_CALLS_MAX]; /* by device: in the frame, or on the slate */
    size_t device_count;
    size_t answered_bytes;
};

static void begin_call(struct worker *worker)
{
    worker->step |= 1;
    atomic_store_explicit(&worker->slate->step, worker->step, memory_order_release);
}

/* Returns where the bytes now are. The slate has room for the largest answer. */
static struct slice post_sized(struct worker *worker, struct slice bytes)
{
    char *start = worker->slate->answers + worker->answered_bytes;
    struct buffer room = {start, 0, SLATE_BYTES - worker->answered_bytes};
    buffer_append_sized(&room, bytes);
    worker->answered_bytes += room.length;
    return (struct slice){start + room.length - bytes.length, bytes.length};
}

static void begin_answer(struct worker *worker, enum answer_kind kind, struct slice body)
{
    worker->slate->answers[worker->answered_bytes++] = (char)kind;
    post_sized(worker, body);
}

/* The step moves first, so that the hub never blames a call for the time of the one before. */
static void end_answer(struct worker *worker)
{
    struct slate *slate = worker->slate;
    worker->step = (worker->step | 1) + 1;
    atomic_store_explicit(&slate->step, worker->step, memory_order_release);
    atomic_store_explicit(&slate->length, (unsigned)worker->answered_bytes, memory_order_release);
}

static void answer_failure(struct worker *worker, const struct error *failure)
{
    begin_answer(worker, ANSWER_FAILED, slice_of(failure->message));
    end_answer(worker);
}

static void answer_success(struct worker *worker, struct slice *state)
{
    struct slice packed = buffer_slice(&worker->state.bytes);
    if (packed.length == 1 + sizeof(struct plain_shape))
        packed.length = 0;
    bool is_changed = !slice_equal(packed, *state);
    begin_answer(worker, is_changed ? ANSWER_CHANGED : ANSWER_RETURNED,
                 buffer_slice(&worker->result.bytes));
    if (is_changed)
        *state = post_sized(worker, packed);
    end_answer(worker);
}

static struct slice *read_state(struct worker *worker, struct reader *call)
{
    size_t device = reader_varint(call) % AGENDA_CALLS_MAX;
    if (device == worker->device_count)
        worker->states[worker->device_count++] = reader_sized(call);
    return &worker->states[device];
}

static void push_state(lua_State *lua, struct slice state)
{
    if (state.length == 0)
        lua_newtable(lua);
    else
        marshal_push(lua, &(struct reader){.rest = state}, (struct stacked_names){0});
}

/* Leaves one value at `first`. Lua would drop any others in silence. */
static void settle_results(lua_State *lua, int first)
{
    int last = lua_gettop(lua);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    while (last > first && lua_isnil(lua, last))
        last--;
    if (last == first + 1 && lua_isnil(lua, first) && lua_type(lua, last) == LUA_TSTRING)
        luaL_error(lua, "%s", lua_tostring(lua, last));
    if (last > first)
        luaL_error(lua, "the function returned %d values: return one, or a list of them",
                   last - first + 1);
    lua_settop(lua, first);
}

static void make_call(lua_State *lua, struct worker *worker, struct stacked_names names)
{
    uint32_t length;
    reader_copy(&worker->frame, &length, sizeof length);
    struct reader call = {.rest = reader_take(&worker->frame, length)};
    struct slice *state = read_state(worker, &call);
    reader_copy(&call, &worker->sandbox.random, sizeof worker->sandbox.random);

    begin_call(worker);
    int state_index = names.first + (int)names.count;
    push_state(lua, *state);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, worker->function);
    marshal_push(lua, &call, names);
    lua_pushvalue(lua, state_index);
    int arguments = 2;
    for (; reader_has_more(&call); arguments++)
        marshal_push(lua, &call, names);
    lua_call(lua, arguments, LUA_MULTRET);
    settle_results(lua, state_index + 1);
    marshal_pack(lua, state_index + 1, &worker->result);
    marshal_pack(lua, state_index, &worker->state);
    lua_pop(lua, 2);
    answer_success(worker, state);
}

static bool may_go_on(const struct worker *worker)
{
    bool is_stopped = atomic_load_explicit(&worker->slate->should_stop, memory_order_relaxed) ||
                      worker->answered_bytes >= SLATE_FULL_BYTES;
    return reader_has_more(&worker->frame) && (worker->answered_bytes == 0 || !is_stopped);
}

/* Until one fails. */
static int make_calls(lua_State *lua)
{
    struct worker *worker = lua_touserdata(lua, 1);
    struct stacked_names names = {lua_gettop(lua) + 1, 0};
    for (struct reader list = {.rest = worker->names}; reader_has_more(&list); names.count++) {
        struct slice name = reader_sized(&list);
        luaL_checkstack(lua, LUA_MINSTACK, NULL);
        lua_pushlstring(lua, name.data, name.length);
    }
    while (may_go_on(worker))
        make_call(lua, worker, names);
    return 0;
}

/* Returns whether to go on. After memory has run out, a new worker is the sure way to free it. */
static bool answer_agenda(struct worker *worker)
{
    struct error failure;
    worker->names = reader_sized(&worker->frame);
    worker->device_count = 0;
    while (may_go_on(worker) &&
           sandbox_protect(&worker->sandbox, make_calls, worker, &failure) < 0) {
        answer_failure(worker, &failure);
        if (failure.code == ERROR_TOO_LARGE)
            return false;
    }
    return true;
}

static int load(lua_State *lua)
{
    struct worker *worker = lua_touserdata(lua, 1);
    sandbox_load(lua, worker->frame.rest);
    worker->function = luaL_ref(lua, LUA_REGISTRYINDEX);
    return 0;
}

static bool answer_code(struct worker *worker)
{
    struct error failure;
    begin_call(worker);
    if (sandbox_protect(&worker->sandbox, load, worker, &failure) < 0) {
        answer_failure(worker, &failure);
        return false;
    }
    begin_answer(worker, ANSWER_RETURNED, SLICE(""));
    end_answer(worker);
    return true;
}

static bool serve_frame(struct worker *worker, bool (*answer)(struct worker *worker))
{
    worker->channel.deadline = clock_steady() + IDLE_MAX;
    if (channel_receive(&worker->channel, &worker->frame, &(struct error){0}) < 0)
        return false;
    worker->answered_bytes = 0;
    bool goes_on = answer(worker);
    return send(CHANNEL_DESCRIPTOR, "", 1, MSG_NOSIGNAL) == 1 && goes_on;
}

static int map_slate(struct worker *worker, struct error *err)
{
    struct stat status;
    void *slate = MAP_FAILED;
    if (fstat(SLATE_DESCRIPTOR, &status) == 0 && status.st_size == sizeof(struct slate))
        slate = mmap(NULL, sizeof(struct slate), PROT_READ | PROT_WRITE, MAP_SHARED,
                     SLATE_DESCRIPTOR, 0);
    if (slate == MAP_FAILED)
        return error_set(err, ERROR_INVALID, "this command is for the hub's own use");
    close(SLATE_DESCRIPTOR);
    worker->slate = slate;
    return 0;
}

int script_worker_main(int count, char **arguments)
{
    (void)count;
    (void)arguments;
    struct worker worker = {
        .channel = {.socket = CHANNEL_DESCRIPTOR, .asker = -1, .frame_max = UINT32_MAX},
        .result = {"the result", SCRIPT_RESULT_BYTES_MAX, {0}},
        .state = {"the state", SCRIPT_STATE_BYTES_MAX, {0}},
    };
    struct error err;
    if (map_slate(&worker, &err) < 0 || confine_self(worker.slate->hub, &err) < 0) {
        report(REPORT_ERROR, "a Lua worker cannot start: %s", err.message);
        return 1;
    }
    sandbox_open(&worker.sandbox);
    for (bool goes_on = serve_frame(&worker, answer_code); goes_on;)
        goes_on = serve_frame(&worker, answer_agenda);
    /* The libraries' exit handlers would make calls that are no longer allowed. */
    _exit(0);
}
