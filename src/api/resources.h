/* The kinds of document that users handle. This one table drives the routes, the API's description
 * and the command line. */
#pragma once

#include "api/request.h"

/* For a kind whose documents are not stored as they are written, but negotiated. */
struct own_routes {
    const struct key *keys; /* that users write */
    json_t *(*render)(const struct request *request, const struct snapshot *snapshot,
                      const struct document *document);
    /* `body` is without kind, name and status. */
    int (*put)(struct request *request, json_t *body, struct error *err);
    request_handler *remove;
};

struct resource {
    const struct kind *kind;
    /* NULL, or else only `columns` and the shapes are used. */
    const struct own_routes *own;
    /* A change can alter what becomes of a logged message: see refinery_change. */
    bool reroutes;
    /* Whether this change is one that cannot. May be NULL. */
    bool (*is_slight)(const struct document *before, const struct document *after);
    /* The owner of a new one that admin writes without naming any; or zero. May be NULL. */
    uint64_t (*default_owner)(const struct snapshot *snapshot, const json_t *body);
    /* Judges a PUT that would change something, before refining is paused. May be NULL. */
    int (*admit)(struct request *request, const struct document *document, struct error *err);
    /* Comes after one has been stored or deleted, before refining goes on. May be NULL. */
    void (*follow)(struct hub *hub);
    /* Comes after one has been stored, once refining goes on. May be NULL. */
    void (*greet)(struct hub *hub, const char *name);
    /* Whether the document suits what the hub has stored. May be NULL. */
    int (*check)(struct hub *hub, const struct document *document, struct error *err);
    /* Adds to a reply what the hub has worked out, and a user may edit. May be NULL. */
    void (*expand)(struct hub *hub, const struct document *document, json_t *body);
    /* Takes that out of a body again, where it is unedited. `before` may be NULL. Returns whether
     * the body came from such a reply, which leaves an automatic document so if nothing else
     * differs. */
    bool (*contract)(struct hub *hub, const struct document *before, json_t *body);
    /* The read-only part of a reply. `weir apply` shows its "warnings". May be NULL. */
    json_t *(*status)(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                      const struct document *document);
    /* Comes before a reply about one document, so that its status has something to say. It may
     * block for a moment, and may be NULL. */
    void (*await)(struct hub *hub, const struct document *document);
    /* Picks and orders those that a listing could have, which come by name. May be NULL. */
    int (*arrange)(const struct request *request, const struct document **documents, size_t *count,
                   struct error *err);
    /* What a listing shows after the name: keys of the document or its status. Ends with NULL. */
    const char *const *columns;
    /* Shapes (see openapi/shape.h), which may be NULL: of the keys of which there is more to say
     * than their table does; of `status`; and of the parameters that `arrange` reads. */
    const char *keys_shape, *status_shape, *listing_query;
};

/* In the order in which documents must be applied. Ends with a zeroed one. */
extern const struct resource resources[];
/* Those, and the internal ones, each after those that its `follow` reads: for catalog_open. */
extern const struct kind *const resource_kinds[];

/* By its singular or plural name. */
const struct resource *resource_find(const char *name, struct error *err);
