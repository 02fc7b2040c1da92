/* Where each device's rows lie in a file of readings, and between which times. A lens can judge the
 * file by that alone, which spares decoding `ts` and `device`: they take three times as long as a
 * column of values. An outline says nothing of who may see what, so it serves every view, and
 * outlasts changes of consent. */
#pragma once

#include "access/lens.h"
#include "lake/readback.h"

#include <pthread.h>

/* Rows of one device that lie together. Each begins where the one before ends. */
struct stretch {
    int64_t oldest, newest;
    uint32_t rows;
    uint32_t name, name_length; /* in the outline's names */
};

/* Immutable. */
struct outline {
    atomic_int references;
    struct stretch *stretches;
    size_t count;
    char *names;
    size_t bytes; /* that all of it takes */
};

/* Reads one of the source's files. Stretches also end where the lens starts to judge otherwise,
 * and where those of `earlier`, if it is given, did. Blocks. */
struct outline *outline_read(struct lake_reader *reader, const struct lake_snapshot *source,
                             size_t file, const struct lens *lens, const struct outline *earlier,
                             struct error *err);
void outline_release(struct outline *outline);

/* The outlines that a process keeps, by names of the caller's choosing. Set the first group, and
 * zero the rest. Any thread may call. */
struct outlines {
    pthread_mutex_t lock;
    size_t bytes_max;

    struct map kept; /* the one that was used longest ago is first */
    size_t bytes;
    uint64_t uses;
};

void outlines_free(struct outlines *outlines);
/* Marks the start of a pass over many files. */
uint64_t outlines_begin_pass(struct outlines *outlines);
/* Returns a reference, or NULL. */
struct outline *outlines_find(struct outlines *outlines, const char *name);
/* Takes a reference of its own, if there is room. None that has been used since the pass began is
 * dropped to make that, or a table with too many would lose each just before it is needed. */
void outlines_keep(struct outlines *outlines, const char *name, struct outline *outline,
                   uint64_t pass);
