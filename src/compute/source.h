/* The rows of some streams, merged in the order of the log, from the lake and its tails. So one
 * that is live and one that is months behind read alike. Those of a contract's table are as its
 * view shows them at the moment of reading. Not thread-safe. */
#pragma once

#include "catalog/catalog.h"
#include "compute/operator.h"

struct source;

struct source_options {
    struct catalog *catalog;
    struct lake *lake;
    uint64_t party;      /* who reads */
    char *const *inputs; /* their names, which must outlive the source */
    size_t input_count;
    struct place from;
    bool mixes_devices; /* the reader's: then it is given no personal input */
};

struct source *source_open(const struct source_options *options);
void source_close(struct source *source);

/* Points *rows at the next ones from before `end`, which must have been refined. They stay valid
 * until the next call. There may be none though `end` has not been reached. It fails while the
 * party may not read an input, and then stays at its place. Blocks. */
int source_peek(struct source *source, log_position end, struct input_rows *rows,
                struct error *err);
/* The same, for rows that the party has been given before: whatever has since stopped it from
 * reading does not count, as long as the input is there. */
int source_peek_again(struct source *source, log_position end, struct input_rows *rows,
                      struct error *err);
/* Moves past the first `count` of those. */
void source_take(struct source *source, size_t count);

/* All rows before this have been taken. */
struct place source_place(const struct source *source);
/* Gives back nearly all of its memory. The rows that were peeked at are no longer valid. */
void source_rest(struct source *source);
