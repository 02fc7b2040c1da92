/* What a schema allows in one place of a message, whichever language it was written in. */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <jansson.h>

/* References multiply, so a small file can describe a vast message. */
#define SHAPES_MAX 100000
#define SHAPE_DEPTH_MAX 64

enum shape_kind {
    SHAPE_ANY,
    SHAPE_NONE, /* no value, unless it may be null */
    SHAPE_FLOAT,
    SHAPE_INT,
    SHAPE_BOOL,
    SHAPE_TEXT,
    SHAPE_TIME,
    SHAPE_OBJECT,
    SHAPE_LIST,
    SHAPE_MIXED, /* more than one of those */
    SHAPE_UNFIT, /* no field can be made of it, and `remark` says why */
};

/* Its strings are static, the schema's, or kept by shapes_keep_text. */
struct shape {
    enum shape_kind kind;
    bool may_be_null;
    bool is_required;     /* in its object */
    bool is_part_of_time; /* a date alone, or a time of day */
    double minimum, maximum;
    json_t *values; /* the allowed ones, or NULL */
    const char *unit;
    const char *remark;
    const char *unchecked; /* a keyword of the schema's that a stream cannot enforce */
    const char *type_name; /* in Avro, if it has just one */
    bool is_wrapped;       /* Avro's own JSON encoding has it as {"<type_name>": value} */
    struct map members;    /* of pointers to shapes */
    struct shape *item;    /* only of a list that is the whole message */
    struct shape *next_made;
};

/* Owns every shape of one translation. It starts zeroed. */
struct shapes {
    struct shape *made;
    size_t count;
    struct map texts;
};

void shapes_free(struct shapes *shapes);
/* Fails once there are more than SHAPES_MAX. */
int shapes_check_count(const struct shapes *shapes, struct error *err);
/* A copy that lives as long as the shapes. */
const char *shapes_keep_text(struct shapes *shapes, struct slice text);

/* Only SHAPE_ANY starts as one that may be null. */
struct shape *shape_new(struct shapes *shapes, enum shape_kind kind, const char *remark);
struct shape *shape_copy(struct shapes *shapes, const struct shape *shape);
/* NULL if there is none. */
struct shape *shape_member(const struct shape *shape, const char *key);
/* It is narrowed by any that the key has already. */
void shape_add_member(struct shape *shape, struct slice key, struct shape *member);

/* These change `shape` to allow what both allow, or what either does. `other` is used up. */
void shape_narrow(struct shape *shape, struct shape *other);
void shape_widen(struct shape *shape, struct shape *other);
