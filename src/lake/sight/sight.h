/* Reads any amount of a scene in bounded memory: the view's readings, or its finished buckets, in
 * its own columns and names of devices. One thread at a time.
 *
 * Buckets equal plain arithmetic over the visible readings. A stored one is used only if the view
 * shows all of it. Any other is computed, or left out if its readings are gone. */
#pragma once

#include "lake/readback.h"
#include "lake/sight/scene.h"
#include "lake/sight/stash.h"

/* Up to this many devices are asked of files by name. */
#define SIGHT_DEVICES_MAX 256

struct sight_request {
    int64_t from, until; /* by ts, which for a bucket is its start; without `until` */
    const bool *wanted;  /* by the columns of scene_schema; NULL for all that users see */
    /* Real names, each as by buffer_append_sized; empty for all. Others may come too. */
    struct slice devices;
    size_t weight;       /* of a slice, as in struct sweep; zero for the usual */
    struct stash *stash; /* may be NULL */
};

struct sight;

/* The reader, the scene and what the request points to must outlive it. */
struct sight *sight_open(struct lake_reader *reader, const struct scene *scene,
                         const struct sight_request *request);
void sight_close(struct sight *sight);

/* Returns 1 with some rows, which are valid until the next call, 0 at the end, or -1. Blocks.
 * Only the wanted columns are fit to be shown.
 *
 * Buckets come in slices of time, oldest first, each sorted by device and time. Readings come file
 * by file, oldest first, and not in the order of the names behind pseudonyms. */
int sight_next(struct sight *sight, const struct batch **rows, struct error *err);

/* Which of the stream's columns it reads for those. For free(). */
bool *sight_stream_columns(const struct scene *scene, const bool *wanted);
