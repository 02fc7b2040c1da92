/* A stream's document, made from an Avro schema or a JSON Schema of its messages. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>

struct translation {
    const char *name;      /* NULL for the schema's own */
    const char *file_name; /* stands in if the schema has none; may be NULL */
    const char *topic;     /* may be NULL */
    json_t *notes;         /* a list, to which is added what was left out and why */
};

json_t *translate_schema(json_t *schema, const struct translation *translation, struct error *err);
