/* An object's metadata: named values, each a number, a time, text or a position. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

#define META_ITEMS_MAX 64
#define META_NAME_MAX 64
#define META_TEXT_MAX 1024
#define META_BYTES_MAX 8192 /* of all names and texts together */

enum meta_type {
    META_NUMBER,
    META_TIME,
    META_TEXT,
    META_POSITION,
};

/* By type, as documents spell them. Ends with NULL. */
extern const char *const meta_type_names[];

struct meta_item {
    char *name;
    enum meta_type type;
    char *text;    /* as it was given */
    double number; /* or a position's latitude */
    double longitude;
    int64_t time;
};

/* A zeroed one is empty. */
struct meta {
    struct meta_item *items;
    size_t count, capacity;
};

void meta_free(struct meta *meta);

/* A name as it is kept and searched for: in lower case, with _ for -. Fails for a bad one. */
int meta_name(struct slice written, char name[META_NAME_MAX + 1], struct error *err);

/* Sets an item from its written form, as in an X-Meta header, in place of any of that name. With no
 * `declared` type, the form tells it. Fails for a bad name or value, or past the limits. */
int meta_set(struct meta *meta, struct slice name, struct slice text,
             const enum meta_type *declared, struct error *err);
const struct meta_item *meta_find(const struct meta *meta, const char *name);
void meta_remove(struct meta *meta, const char *name);

json_t *meta_item_to_json(const struct meta_item *item);
/* As replies and storlets see it. */
json_t *meta_to_json(const struct meta *meta);
/* With each item's type and text, for storage. */
json_t *meta_pack(const struct meta *meta);
int meta_unpack(struct meta *meta, const json_t *packed, struct error *err);
