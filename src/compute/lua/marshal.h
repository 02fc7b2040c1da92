/* Between Lua's values and plain data. What is wrong is raised as an error of Lua's. No metamethod
 * is called. */
#pragma once

#include "compute/lua/plain.h"

#include <lua.h>

/* Texts that lie on the stack, for PLAIN_NAME to stand for. */
struct stacked_names {
    int first;
    size_t count;
};

void marshal_push(lua_State *lua, struct reader *reader, struct stacked_names names);

struct packing {
    const char *subject; /* of messages */
    size_t bytes_max;
    struct buffer bytes;
};

/* Puts the value at this index, which is not negative, in place of the packing's bytes. */
void marshal_pack(lua_State *lua, int index, struct packing *packing);
