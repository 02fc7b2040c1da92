/* A table's columns. A schema that has been shared is immutable. */
#pragma once

#include "base/slice.h"

#include <stdatomic.h>

enum column_type {
    COLUMN_FLOAT,
    COLUMN_INT,
    COLUMN_BOOL,
    COLUMN_TEXT,
    COLUMN_TIME,
    COLUMN_JSON, /* only _extra */
};

/* By type, as documents and the catalogue spell them. Ends with NULL. */
extern const char *const column_type_names[];

static inline bool column_type_is_text(enum column_type type)
{
    return type == COLUMN_TEXT || type == COLUMN_JSON;
}

static inline bool column_type_is_number(enum column_type type)
{
    return type == COLUMN_FLOAT || type == COLUMN_INT;
}

/* Every table of readings starts with these, so that adding a field moves nothing. */
enum {
    READING_TS,
    READING_DEVICE,
    READING_RECEIVED,
    READING_POSITION,
    READING_EXTRA,
    READING_FIRST_FIELD,
};

enum {
    REJECT_RECEIVED,
    REJECT_TOPIC,
    REJECT_PAYLOAD,
    REJECT_REASON,
};

struct column {
    char *name;
    enum column_type type;
    char *source; /* a field's path in the payload; NULL for the other columns */
};

struct schema {
    atomic_int references;
    bool holds_readings;
    struct column *columns;
    size_t count, capacity;
};

struct schema *schema_new(bool holds_readings);
/* With the columns that come before any field. */
struct schema *schema_for_readings(void);
struct schema *schema_for_rejects(void);
struct schema *schema_copy(const struct schema *schema);
/* Copies the strings. */
void schema_add(struct schema *schema, const char *name, enum column_type type, const char *source);

struct schema *schema_retain(const struct schema *schema);
void schema_release(struct schema *schema);

/* `b` may be NULL. */
bool schema_equal(const struct schema *a, const struct schema *b);
/* The column's index, or -1. */
int schema_find(const struct schema *schema, const char *name);
/* The index of the column that users see in `place`: ts, device, the fields, then the rest. */
size_t schema_shown(const struct schema *schema, size_t place);
