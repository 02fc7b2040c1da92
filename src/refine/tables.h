/* A stream document, joined to its tables. */
#pragma once

#include "lake/lake.h"
#include "refine/stream.h"

struct stream {
    struct document *document;
    const struct stream_spec *spec;
    struct lake_table *readings;
    struct lake_table *rejects;
};

/* Opens or makes the tables, and sets all but `document`. For the lake's feeder. */
int tables_define(struct stream *stream, struct lake *lake, const struct document *document,
                  struct error *err);
