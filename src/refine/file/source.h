/* The text of a file, inflated and made UTF-8, through a window of bounded size. It can be read
 * again from its start. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdio.h>

/* The window always holds this much, unless the file ends sooner. So no row may be longer. */
#define SOURCE_ROW_MAX MIB

struct source_input {
    int descriptor;     /* of a regular file, which stays the caller's; or -1 for `bytes` */
    struct slice bytes; /* these must outlive the source */
};

struct source;

/* `encoding` is NULL to find it out. A file that is neither text nor Parquet is refused, with a
 * message that says what it is. */
struct source *source_open(struct source_input input, const char *encoding, struct error *err);
void source_close(struct source *source);
int source_rewind(struct source *source, struct error *err);

/* Points *text at what comes next, which is empty at the end. It is valid until the next peek. */
int source_peek(struct source *source, struct slice *text, struct error *err);
/* Whether the last peek reached the end. */
bool source_is_whole(const struct source *source);
/* Moves past that much of what was peeked. */
void source_advance(struct source *source, size_t count);
/* Of what comes next, from 1. */
uint64_t source_line(const struct source *source);
/* How much has been read, from 0 to 1. */
double source_progress(const struct source *source);

/* Then its bytes are not decoded. */
bool source_is_parquet(const struct source *source);
bool source_is_compressed(const struct source *source);
/* Its input's. */
int source_descriptor(const struct source *source);
/* As far as it has been read. */
const char *source_encoding(const struct source *source);

uint64_t source_count_lines(struct slice text);
/* Up to the first line ending, without it. */
struct slice source_first_line(struct slice text);

/* An empty file in TMPDIR that goes when it is closed: for input that cannot be read twice. */
FILE *source_temporary_file(struct error *err);
