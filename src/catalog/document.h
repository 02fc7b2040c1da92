/* Every setting is a document of some kind. The catalogue stores them all alike; a kind's own
 * module says what its documents mean. Documents and snapshots are immutable. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define DOCUMENT_NAME_MAX 63

struct change;
struct document;
struct snapshot;

struct kind {
    const char *name;
    const char *plural;
    /* Its documents have an `owner`, who may write them. Otherwise only admin may. */
    bool owned;
    /* Its documents lack the usual routes, own nothing, and go when their owner does. */
    bool internal;
    /* Each of its documents may write the stream of its name: see compute/outlet.h. */
    bool has_outlet;
    /* It writes there only when something changes, so each reading holds until the next. */
    bool writes_changes;
    const struct key *keys; /* see catalog/keys.h */

    /* Makes the `spec` of a body that has passed the check of its keys. */
    void *(*parse)(json_t *body, struct error *err);
    void (*free)(void *spec);
    /* Whether a new or changed document may join the rest. May be NULL, as may the next. */
    int (*admit)(const struct snapshot *snapshot, const struct document *document,
                 struct error *err);
    int (*allow_delete)(const struct snapshot *snapshot, const struct document *document,
                        struct error *err);
    /* Ends every change, of whatever kind, for what must be judged or kept in step across many
     * documents. Kinds follow in their order. At a start `before` is empty, and the change is a
     * rehearsal. May be NULL. */
    int (*follow)(struct change *change, const struct snapshot *before, struct error *err);
    /* Whether a party may see the document, in place of its owner alone. May be NULL. */
    bool (*concerns)(const struct document *document, uint64_t party);
};

struct document {
    atomic_int references;
    const struct kind *kind;
    char *name;
    uint64_t id;    /* kept through changes, and never given to another; zero until stored */
    uint64_t owner; /* a party's id, or zero */
    bool automatic; /* the hub made it, and no one has changed it */
    char *body;     /* JSON, without kind, name, owner and status */
    size_t body_length;
    void *spec;
};

/* Checks and parses `body`, which stays the caller's. */
struct document *document_new(const struct kind *kind, const char *name, uint64_t owner,
                              json_t *body, struct error *err);
struct document *document_retain(const struct document *document);
void document_release(struct document *document);

int document_check_name(const char *name, struct error *err);

/* The documents of one kind, by name. */
struct shelf {
    const struct kind *kind;
    struct document **documents;
    size_t count;
    uint64_t version;  /* changes whenever they do */
    atomic_int *users; /* the snapshots that share `documents`; NULL while it has never had any */
};

/* All documents at one moment. */
struct snapshot {
    atomic_int references;
    struct shelf *shelves;
    size_t shelf_count;
};

/* `kinds` ends with NULL. */
struct snapshot *snapshot_new(const struct kind *const *kinds);
struct snapshot *snapshot_retain(const struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);

/* What these return lives as long as the snapshot. */
const struct shelf *snapshot_shelf(const struct snapshot *snapshot, const struct kind *kind);
const struct document *snapshot_find(const struct snapshot *snapshot, const struct kind *kind,
                                     const char *name);
const struct document *snapshot_find_id(const struct snapshot *snapshot, const struct kind *kind,
                                        uint64_t id);
/* Those whose names start with `prefix`. */
struct shelf snapshot_range(const struct snapshot *snapshot, const struct kind *kind,
                            const char *prefix);
/* Whether a later snapshot has other documents of that kind. True if `before` is NULL. */
bool snapshot_differs(const struct snapshot *before, const struct snapshot *after,
                      const struct kind *kind);
/* Visits each of those: as it was, unless it is new, and as it is, unless it has gone. */
void snapshot_each_change(const struct snapshot *before, const struct snapshot *after,
                          const struct kind *kind,
                          void (*visit)(void *context, const struct document *document),
                          void *context);

/* For building a snapshot that no one else has seen yet. */
struct snapshot *snapshot_copy(const struct snapshot *snapshot);
void snapshot_put(struct snapshot *snapshot, const struct document *document);
void snapshot_remove(struct snapshot *snapshot, const struct document *document);
