/* Which streams a computed stream has ever been made from. A descent only grows, and outlasts its
 * stream for as long as another comes from that. */
#pragma once

#include "base/map.h"
#include "catalog/catalog.h"

/* Named by its stream's id, and with no owner. Its body is {"computed", "personal", "sealed",
 * "parents": [{"id", "name", "party", "key"}]}. */
extern const struct kind descent_kind;

struct parent {
    uint64_t id;
    const char *name;
    uint64_t owner;
    const char *key; /* that of the contract under which the readings came; or NULL */
};

/* Whether they are one stream, under one contract or none. */
bool parent_equals(const struct parent *a, const struct parent *b);

/* Its text points into `stored`. */
struct descent {
    json_t *stored;
    bool is_computed;  /* else it is only what is remembered of a deleted stream */
    bool was_personal; /* when its stream was deleted */
    bool is_sealed;    /* neither it nor what is computed from it may be passed on */
    struct parent *parents;
    size_t count;
};

/* NULL if the stream with this id has none. */
const struct descent *descent_find(const struct snapshot *snapshot, uint64_t stream);
bool descent_is_computed(const struct snapshot *snapshot, uint64_t stream);

/* Notes that a stream is computed from that parent. Returns 1 if that is new, else 0; or -1. */
int descent_add(struct change *change, uint64_t stream, const struct parent *parent,
                struct error *err);
/* Notes that a stream is computed, though from no other. */
int descent_begin(struct change *change, uint64_t stream, struct error *err);
/* For good. Returns 1 if that is new, else 0; or -1. */
int descent_seal(struct change *change, uint64_t stream, struct error *err);
/* Keeps what the document of a stream that has been deleted said. */
int descent_remember(struct change *change, const struct document *stream,
                     const struct parent *origins, size_t count, struct error *err);
/* Deletes each whose stream's id is not a key of `wanted`. */
int descent_sweep(struct change *change, const struct map *wanted, struct error *err);

/* The kind's `follow`. It is in compute/heritage.c, which can read computations. */
int heritage_follow(struct change *change, const struct snapshot *before, struct error *err);
