/* A Lua state with bounded memory, and no library that reaches outside it. Nothing here bounds
 * time: only killing the process does that. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/slice.h"

#include <lua.h>
#include <stdint.h>

#define SANDBOX_BYTES_MAX (64 * MIB)

/* It must not move while it is open. */
struct sandbox {
    lua_State *lua;
    size_t bytes;
    uint64_t random; /* what math.random goes on from */
};

void sandbox_open(struct sandbox *sandbox);
void sandbox_dismantle(struct sandbox *sandbox);

/* Calls `function` with `context` as light user data. An error that it raises is given with the
 * script's line; ERROR_TOO_LARGE means that memory ran out. */
int sandbox_protect(struct sandbox *sandbox, lua_CFunction function, void *context,
                    struct error *err);
/* Within that: opens the libraries, runs the top level of the code, and pushes its `process`. */
void sandbox_load(lua_State *lua, struct slice code);

/* Runs none of it. */
int sandbox_check_syntax(struct slice code, struct error *err);
