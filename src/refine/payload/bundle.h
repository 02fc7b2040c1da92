/* Several readings in one JSON value: an array of objects, alone or in an envelope such as
 * {"id":"a","readings":[…]}. */
#pragma once

#include "refine/paths.h"
#include "refine/scan.h"

/* It points into the JSON. */
struct bundle {
    struct scan items;
    struct slice before, after; /* the envelope's other members, as they were written */
};

/* A quick look at a text that need not be valid: false if it is no envelope. */
bool bundle_may_be_within(struct slice text);
/* False if the JSON, which must be valid, is a single reading for the stream that `paths` is of. */
bool bundle_open(struct bundle *bundle, struct slice json, struct paths *paths);
bool bundle_next(struct bundle *bundle, struct slice *item);
/* The item with the envelope's members after its own. It is put in `scratch` if there are any. */
struct slice bundle_complete(const struct bundle *bundle, struct slice item,
                             struct buffer *scratch);
