/* What each path in a stream's payloads is for, worked out once and remembered. A sender keeps
 * to one order of keys, so a path mostly needs no more than a comparison with the one that came
 * next last time. Not thread-safe. */
#pragma once

#include "base/map.h"
#include "refine/streams.h"

struct path_use {
    struct slice path;
    int column; /* or -1 */
    enum column_type type;
    const struct field *field; /* if it is declared */
    bool is_time;
    bool may_be_time; /* by its name, in a stream that names no time */
    bool is_device;
    bool may_be_device;
    bool leads_further;                         /* something declared may lie within it */
    uint8_t field_rank, time_rank, device_rank; /* its places in their sources */
    struct path_use *twin;                      /* see paths_twin */
    bool knows_namesake;
    const struct field *namesake; /* see paths_namesake */
    struct path_use *next;        /* a guess */
};

/* Zero all but `stream`. */
struct paths {
    const struct stream *stream;
    struct map uses;
    struct path_use *first; /* a guess */
    size_t bytes;
};

void paths_free(struct paths *paths);

bool path_is_named_like_a_time(struct slice path);

struct path_use *paths_look_up(struct paths *paths, struct slice path);

/* *guess is `first` at the start of a payload, and then `next` of the previous result. */
static inline struct path_use *paths_find(struct paths *paths, struct path_use **guess,
                                          struct slice path)
{
    if (!*guess || !slice_equal((*guess)->path, path))
        *guess = paths_look_up(paths, path);
    return *guess;
}

/* The path under which the numbers that come to a column of words are kept as numbers. NULL if it
 * would be too long. */
struct path_use *paths_twin(struct paths *paths, struct path_use *use);

/* For a path that no field reads and that has no column: the declared field of its name, or NULL.
 */
const struct field *paths_namesake(const struct paths *paths, struct path_use *use);

/* For a path with no column: finds one that has been added since. Returns whether it has one. */
bool paths_find_column(const struct paths *paths, struct path_use *use);
bool paths_may_add_column(const struct paths *paths);
/* Adds a column for the path to the stream's table, which only the lake's feeder may do. */
void paths_add_column(const struct paths *paths, struct path_use *use, enum column_type type);
