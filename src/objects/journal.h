/* The blobs that may belong to no object, in a SQLite file. Any thread may call. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct object_journal;

struct doubt {
    uint64_t bucket;
    char *key; /* the only one that can have the blob */
    char *blob;
};

void doubt_free(struct doubt *doubt);

struct object_journal *object_journal_open(const char *path, struct error *err);
void object_journal_close(struct object_journal *journal);

/* Durably. */
int object_journal_add(struct object_journal *journal, const struct doubt *doubt,
                       struct error *err);
/* Takes effect with the next addition or walk, and shares its sync. A crash before that only has
 * the blob settled once more. */
int object_journal_remove(struct object_journal *journal, const char *blob, struct error *err);
int object_journal_clear(struct object_journal *journal, struct error *err);

/* These two return 1, 0 if there is none, or -1. */
int object_journal_has(struct object_journal *journal, const char *blob, struct error *err);
/* Replaces *doubt, which starts zeroed, with the next. At the end it is zeroed again. */
int object_journal_next(struct object_journal *journal, struct doubt *doubt, struct error *err);
