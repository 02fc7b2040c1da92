/* The blobs that may belong to no object, in a SQLite file. Any thread; changes are durable. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct journal;

struct doubt {
    uint64_t bucket;
    char *key; /* the only one that can have the blob */
    char *blob;
};

void doubt_free(struct doubt *doubt);

struct journal *journal_open(const char *path, struct error *err);
void journal_close(struct journal *journal);

int journal_add(struct journal *journal, const struct doubt *doubt, struct error *err);
int journal_remove(struct journal *journal, const char *blob, struct error *err);
int journal_clear(struct journal *journal, struct error *err);

/* These two return 1, 0 if there is none, or -1. */
int journal_has(struct journal *journal, const char *blob, struct error *err);
/* Replaces *doubt, which starts zeroed, with the next. At the end it is zeroed again. */
int journal_next(struct journal *journal, struct doubt *doubt, struct error *err);
