#include "compute/lua/sandbox.h"

#include "base/random.h"
#include "base/text.h"

#include <ctype.h>
#include <lauxlib.h>
#include <lualib.h>

/* Lua starts its messages with this, a colon and the line. */
#define CHUNK_NAME "lua"
/* What malloc adds to a block. */
#define BLOCK_OVERHEAD 16
/* Per cent. Most heaps are tiny, and would otherwise be swept every few calls. */
#define COLLECTOR_PAUSE 400

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
    struct sandbox *sandbox = context;
    size_t others = sandbox->bytes - (block ? old_size + BLOCK_OVERHEAD : 0);
    if (size == 0) {
        free(block);
        sandbox->bytes = others;
        return NULL;
    }
    if (size > SANDBOX_BYTES_MAX || others + size + BLOCK_OVERHEAD > SANDBOX_BYTES_MAX)
        return NULL;
    void *moved = block ? realloc(block, size) : malloc(size);
    if (moved)
        sandbox->bytes = others + size + BLOCK_OVERHEAD;
    return moved;
}

void sandbox_open(struct sandbox *sandbox)
{
    *sandbox = (struct sandbox){0};
    sandbox->lua = lua_newstate(allocate, sandbox);
    if (!sandbox->lua)
        abort();
    lua_gc(sandbox->lua, LUA_GCINC, COLLECTOR_PAUSE, 0, 0);
}

void sandbox_dismantle(struct sandbox *sandbox)
{
    lua_close(sandbox->lua);
}

static uint64_t *random_of(lua_State *lua)
{
    void *sandbox;
    lua_getallocf(lua, &sandbox);
    return &((struct sandbox *)sandbox)->random;
}

/* As math.random, but from a seed that costs nothing to set for each call. */
static int draw_random(lua_State *lua)
{
    uint64_t bits = random_next(random_of(lua));
    int count = lua_gettop(lua);
    if (count == 0) {
        lua_pushnumber(lua, (double)(bits >> 11) * 0x1p-53);
        return 1;
    }
    luaL_argcheck(lua, count <= 2, 3, "too many arguments");
    lua_Integer low = count == 2 ? luaL_checkinteger(lua, 1) : 1;
    lua_Integer high = luaL_checkinteger(lua, count);
    luaL_argcheck(lua, low <= high || (count == 1 && high == 0), count, "interval is empty");
    /* Zero stands for all integers. */
    uint64_t span = (uint64_t)high - (uint64_t)low + 1;
    uint64_t drawn = (uint64_t)low + (span ? bits % span : bits);
    lua_pushinteger(lua, (lua_Integer)drawn);
    return 1;
}

static int seed_random(lua_State *lua)
{
    if (!lua_isnone(lua, 1)) {
        double seed = luaL_checknumber(lua, 1);
        memcpy(random_of(lua), &seed, sizeof seed);
    }
    return 0;
}

/* A finalizer would run during the call for some other reading, and be charged to that. */
static int set_metatable(lua_State *lua)
{
    if (lua_istable(lua, 2)) {
        lua_pushliteral(lua, "__gc");
        luaL_argcheck(lua, lua_rawget(lua, 2) == LUA_TNIL, 2, "__gc is not available");
        lua_pop(lua, 1);
    }
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static void open_libraries(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},       {LUA_COLIBNAME, luaopen_coroutine},
        {LUA_TABLIBNAME, luaopen_table}, {LUA_STRLIBNAME, luaopen_string},
        {LUA_MATHLIBNAME, luaopen_math}, {LUA_UTF8LIBNAME, luaopen_utf8},
    };
    static const char *const withheld[] = {"collectgarbage", "dofile", "load",
                                           "loadfile",       "print",  "warn"};
    static const luaL_Reg random[] = {{"random", draw_random}, {"randomseed", seed_random}, {0}};
    int top = lua_gettop(lua);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    for (size_t i = 0; i < COUNT_OF(withheld); i++) {
        lua_pushnil(lua);
        lua_setglobal(lua, withheld[i]);
    }
    lua_getglobal(lua, LUA_STRLIBNAME);
    lua_pushnil(lua);
    lua_setfield(lua, -2, "dump");
    lua_getglobal(lua, LUA_MATHLIBNAME);
    luaL_setfuncs(lua, random, 0);
    lua_getglobal(lua, "setmetatable");
    lua_pushcclosure(lua, set_metatable, 1);
    lua_setglobal(lua, "setmetatable");
    lua_settop(lua, top);
}

static int compile(lua_State *lua, struct slice code)
{
    return luaL_loadbufferx(lua, code.data, code.length, "=" CHUNK_NAME, "t");
}

/* So that even a local `process` ends up a global. Code that ends in a return is left as it is. */
static void compile_to_export_process(lua_State *lua, struct slice code)
{
    struct slice extended;
    lua_pushlstring(lua, code.data, code.length);
    lua_pushliteral(lua, "\n;_ENV.process = process");
    lua_concat(lua, 2);
    extended.data = lua_tolstring(lua, -1, &extended.length);
    if (compile(lua, extended) != LUA_OK && compile(lua, code) != LUA_OK)
        lua_error(lua);
}

void sandbox_load(lua_State *lua, struct slice code)
{
    open_libraries(lua);
    compile_to_export_process(lua, code);
    lua_call(lua, 0, 0);
    if (lua_getglobal(lua, "process") != LUA_TFUNCTION)
        luaL_error(lua, "the code has run, and \"process\" is not a function");
}

/* What follows the chunk's name, if the message starts with that and a line; or NULL. */
static const char *from_line(const char *message)
{
    size_t length = strlen(CHUNK_NAME ":");
    bool has_line =
        strncmp(message, CHUNK_NAME ":", length) == 0 && isdigit((unsigned char)message[length]);
    return has_line ? message + length : NULL;
}

/* Gives a line to the errors that lack one, while the stack still shows it. */
static int locate_error(lua_State *lua)
{
    const char *message = lua_tostring(lua, 1);
    if (!message)
        message = lua_pushfstring(lua, "error() was given a %s value", luaL_typename(lua, 1));
    lua_Debug frame;
    for (int level = 1; !from_line(message) && lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "l", &frame) && frame.currentline > 0)
            message = lua_pushfstring(lua, CHUNK_NAME ":%d: %s", frame.currentline, message);
    return 1;
}

/* Lua's strings are bytes, and string.sub readily cuts a character. A reason must be UTF-8. */
static void mend_text(char *text)
{
    for (char *end = text + strlen(text); text < end;) {
        size_t length = text_character_length(slice_between(text, end));
        if (length == 0)
            *text = '?';
        text += MAX(length, 1);
    }
}

static int explain(lua_State *lua, int status, struct error *err)
{
    if (status == LUA_ERRMEM)
        return error_set(err, ERROR_TOO_LARGE, "the script needs more than %zu MB of memory",
                         SANDBOX_BYTES_MAX / MIB);
    const char *message = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "it failed";
    const char *line = from_line(message);
    error_format(err, ERROR_INVALID, "%s%s", line ? "line " : "", line ? line : message);
    mend_text(err->message);
    return -1;
}

int sandbox_protect(struct sandbox *sandbox, lua_CFunction function, void *context,
                    struct error *err)
{
    lua_State *lua = sandbox->lua;
    lua_settop(lua, 0);
    lua_pushcfunction(lua, locate_error);
    lua_pushcfunction(lua, function);
    lua_pushlightuserdata(lua, context);
    int status = lua_pcall(lua, 1, 0, 1);
    return status == LUA_OK ? 0 : explain(lua, status, err);
}

int sandbox_check_syntax(struct slice code, struct error *err)
{
    struct sandbox sandbox;
    sandbox_open(&sandbox);
    int status = compile(sandbox.lua, code);
    int result = status == LUA_OK ? 0 : explain(sandbox.lua, status, err);
    sandbox_dismantle(&sandbox);
    return result;
}
