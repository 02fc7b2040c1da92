/* Which field of a stream each column of a file goes to, and as what. */
#pragma once

#include "reading/unit.h"
#include "refine/file/census.h"

#include <jansson.h>

enum binding_use {
    BINDING_FIELD,
    BINDING_EXTRA, /* the stream has no field for it */
    BINDING_EMPTY,
    BINDING_ROW_NUMBER,
    BINDING_TIME,
    BINDING_DEVICE,
};

struct binding {
    enum binding_use use;
    /* The rest is for a field or an extra. */
    const char *name; /* the field's */
    char *key;        /* under which the hub takes it for that field */
    enum column_type type;
    char decimal;
    const char *unit; /* as the file gives it, or NULL */
    bool has_unit_in_cells;
    bool converts; /* to the unit that its field is sent in */
    struct unit_conversion conversion;
    struct slice lost_unit; /* the file's, if the field's is absent or cannot be converted to */
    bool is_new, may_mislead;
    bool strays_reject; /* a cell of another type rejects its row */
};

struct bindings {
    struct binding *list; /* one for each of the sheet's columns */
    size_t count;
    struct map names; /* that are taken */
};

/* What is known of a file when its columns are bound. */
struct findings {
    const struct sheet *sheet;
    const struct census *census;
    const struct timing *timing;
    size_t device_column;
    char decimal; /* as given, or 0 */
};

/* `stream` is its document with its status, or NULL if it is absent. The bindings point into the
 * findings; free them whatever the result. */
int bindings_make(struct bindings *bindings, const struct findings *findings, const json_t *stream,
                  struct error *err);
void bindings_free(struct bindings *bindings);

/* The document that must be applied first so that new columns get their types and units; or NULL
 * if the stream will do as it is. */
json_t *bindings_declare(const struct bindings *bindings, const json_t *stream);
