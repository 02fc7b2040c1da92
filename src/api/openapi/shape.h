/* The shapes of bodies, parameters and replies, from which the API's description gets its JSON
 * Schemas. A shape is written much as a TypeScript type is:
 *
 *     text integer number bool null    time, in RFC 3339    object, with any keys    any
 *     'word'                           that very text
 *     Offer                            the named shape
 *     A[]    A{}                       a list of A; an object whose every value is an A
 *     A|B    (A|B)[]                   either
 *     {name: A, next?: B, ...Offer}    an object that may lack `next`, and has an Offer's keys too
 */
#pragma once

#include "catalog/keys.h"

/* Each table ends with a zeroed one. A shape that `...` copies must come earlier. */
struct named_shape {
    const char *name;
    const char *shape;
};

/* Of what users write, in which a null counts as absent. */
struct written_shape {
    const char *name;
    /* NULL, or the table by which the hub checks such an object. That gives the keys and their
     * order, and `shape` is then only for those of which there is more to say, or NULL. */
    const struct key *keys;
    const char *shape;
};

extern const struct written_shape written_shapes[];
/* What the hub replies, by subject. */
extern const struct named_shape hub_shapes[], sharing_shapes[], personal_shapes[],
    computing_shapes[], network_shapes[];

struct shapes {
    json_t *named;  /* the schemas so far */
    bool has_fault; /* a shape could not be read, and `err` says which */
    struct error *err;
};

/* These return a new schema, which is of no use once there is a fault. */
json_t *shape_schema(struct shapes *shapes, const char *shape);
json_t *shape_written_schema(struct shapes *shapes, const struct key *keys, const char *shape);

/* The named schema that this one refers to, or else itself. */
json_t *shape_resolve(const struct shapes *shapes, json_t *schema);
bool shape_requires(const json_t *schema, const char *key);
