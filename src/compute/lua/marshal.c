#include "compute/lua/marshal.h"

#include "base/memory.h"

#include <lauxlib.h>

/* A table, a key and a value for each level. */
#define STACK_NEEDED (3 * (PLAIN_DEPTH_MAX + 2))

struct unpacking {
    lua_State *lua;
    struct reader *reader;
    struct stacked_names names;
};

static void push_table(const struct unpacking *unpacking, int depth);

static void refuse_damaged(lua_State *lua)
{
    luaL_error(lua, "the saved state is damaged");
}

static void push_name(const struct unpacking *unpacking)
{
    uint64_t index = reader_varint(unpacking->reader);
    if (index >= unpacking->names.count)
        refuse_damaged(unpacking->lua);
    lua_pushvalue(unpacking->lua, unpacking->names.first + (int)index);
}

static inline void push_value(const struct unpacking *unpacking, int depth)
{
    lua_State *lua = unpacking->lua;
    struct reader *reader = unpacking->reader;
    uint8_t tag = reader_byte(reader);
    if (tag == PLAIN_NAME) {
        push_name(unpacking);
    } else if (tag == PLAIN_FLOAT) {
        lua_pushnumber(lua, plain_read_float(reader));
    } else if (tag == PLAIN_INTEGER) {
        lua_pushinteger(lua, plain_read_integer(reader));
    } else if (tag == PLAIN_TEXT) {
        struct slice text = reader_sized(reader);
        lua_pushlstring(lua, text.data, text.length);
    } else if (tag == PLAIN_FALSE || tag == PLAIN_TRUE) {
        lua_pushboolean(lua, tag == PLAIN_TRUE);
    } else if (tag == PLAIN_TABLE && depth < PLAIN_DEPTH_MAX) {
        push_table(unpacking, depth + 1);
    } else {
        refuse_damaged(lua);
    }
}

static void push_table(const struct unpacking *unpacking, int depth)
{
    lua_State *lua = unpacking->lua;
    struct plain_shape shape = plain_read_shape(unpacking->reader);
    lua_createtable(lua, (int)shape.items, (int)shape.pairs);
    for (uint32_t i = 1; i <= shape.items; i++) {
        push_value(unpacking, depth);
        lua_rawseti(lua, -2, i);
    }
    for (uint32_t i = 0; i < shape.pairs; i++) {
        push_value(unpacking, depth);
        push_value(unpacking, depth);
        lua_rawset(lua, -3);
    }
}

void marshal_push(lua_State *lua, struct reader *reader, struct stacked_names names)
{
    luaL_checkstack(lua, STACK_NEEDED, NULL);
    push_value(&(struct unpacking){lua, reader, names}, 0);
    if (reader->failed)
        refuse_damaged(lua);
}

static void pack_value(lua_State *lua, int index, struct packing *packing, int depth);

static void check_room(lua_State *lua, const struct packing *packing, size_t more)
{
    if (packing->bytes.length + more > packing->bytes_max)
        luaL_error(lua, "%s is larger than %d KB", packing->subject,
                   (int)(packing->bytes_max / KIB));
}

static bool is_item_key(lua_State *lua, int key, uint32_t items)
{
    return items > 0 && lua_isinteger(lua, key) && (uint64_t)lua_tointeger(lua, key) - 1 < items;
}

static void pack_table(lua_State *lua, int index, struct packing *packing, int depth)
{
    if (depth > PLAIN_DEPTH_MAX)
        luaL_error(lua, "%s has a table that holds itself, or tables more than %d deep",
                   packing->subject, PLAIN_DEPTH_MAX);
    size_t table = plain_open_table(&packing->bytes);
    struct plain_shape shape = {0};
    int next = lua_gettop(lua) + 1;
    for (; lua_rawgeti(lua, index, shape.items + 1) != LUA_TNIL; lua_pop(lua, 1), shape.items++)
        pack_value(lua, next, packing, depth);
    /* The nil that ended the items begins the walk. */
    for (; lua_next(lua, index); lua_pop(lua, 1)) {
        if (is_item_key(lua, next, shape.items))
            continue;
        if (lua_istable(lua, next))
            luaL_error(lua, "%s has a table as a key", packing->subject);
        pack_value(lua, next, packing, depth);
        pack_value(lua, next + 1, packing, depth);
        shape.pairs++;
    }
    plain_close_table(&packing->bytes, table, shape);
}

static void pack_value(lua_State *lua, int index, struct packing *packing, int depth)
{
    struct buffer *out = &packing->bytes;
    struct slice text;
    switch (lua_type(lua, index)) {
    case LUA_TNIL:
        buffer_append_byte(out, PLAIN_NIL);
        break;
    case LUA_TBOOLEAN:
        plain_append_boolean(out, lua_toboolean(lua, index));
        break;
    case LUA_TNUMBER:
        if (lua_isinteger(lua, index))
            plain_append_integer(out, lua_tointeger(lua, index));
        else
            plain_append_float(out, lua_tonumber(lua, index));
        break;
    case LUA_TSTRING:
        text.data = lua_tolstring(lua, index, &text.length);
        check_room(lua, packing, text.length);
        plain_append_text(out, text);
        break;
    case LUA_TTABLE:
        pack_table(lua, index, packing, depth + 1);
        break;
    default:
        luaL_error(lua, "%s holds a %s: it can have only numbers, strings, booleans and tables",
                   packing->subject, luaL_typename(lua, index));
    }
    check_room(lua, packing, 0);
}

void marshal_pack(lua_State *lua, int index, struct packing *packing)
{
    luaL_checkstack(lua, STACK_NEEDED, NULL);
    packing->bytes.length = 0;
    pack_value(lua, index, packing, 0);
}
