/* The text of a file, inflated and made UTF-8, through a window of bounded size. It can be read
 * again from its start. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

#include <stdio.h>

/* The window always holds this much, unless the file ends sooner. So no row may be longer. */
#define INLET_ROW_MAX MIB

struct inlet_input {
    int descriptor;     /* of a regular file, which stays the caller's; or -1 for `bytes` */
    struct slice bytes; /* these must outlive the inlet */
};

struct inlet;

/* `encoding` is NULL to find it out. A file that is neither text nor Parquet is refused, with a
 * message that says what it is. */
struct inlet *inlet_open(struct inlet_input input, const char *encoding, struct error *err);
void inlet_close(struct inlet *inlet);
int inlet_rewind(struct inlet *inlet, struct error *err);

/* Points *text at what comes next, which is empty at the end. It is valid until the next peek. */
int inlet_peek(struct inlet *inlet, struct slice *text, struct error *err);
/* Whether the last peek reached the end. */
bool source_is_whole(const struct inlet *inlet);
/* Moves past that much of what was peeked. */
void inlet_advance(struct inlet *inlet, size_t count);
/* Of what comes next, from 1. */
uint64_t inlet_line(const struct inlet *inlet);
/* How much has been read, from 0 to 1. */
double inlet_progress(const struct inlet *inlet);

/* Then its bytes are not decoded. */
bool source_is_parquet(const struct inlet *inlet);
bool source_is_compressed(const struct inlet *inlet);
/* Its input's. */
int inlet_descriptor(const struct inlet *inlet);
/* As far as it has been read. */
const char *inlet_encoding(const struct inlet *inlet);

uint64_t source_count_lines(struct slice text);
/* Up to the first line ending, without it. */
struct slice source_first_line(struct slice text);

/* An empty file in TMPDIR that goes when it is closed: for input that cannot be read twice. */
FILE *source_temporary_file(struct error *err);
