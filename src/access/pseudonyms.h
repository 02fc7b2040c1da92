/* Makes the same pseudonyms as view_make_pseudonym, for many values under one key: it sets the key
 * up once, and remembers recent values. One thread. */
#pragma once

#include "base/map.h"

/* Set the first group, and zero the rest. */
struct pseudonyms {
    const char *key; /* which must outlive it */
    size_t kept_max;

    struct map kept;
    const char *last;           /* of those, the one last asked for */
    struct evp_mac_ctx_st *mac; /* from the first use on */
};

/* Valid until the next call. */
struct slice pseudonyms_get(struct pseudonyms *pseudonyms, struct slice value);
void pseudonyms_free(struct pseudonyms *pseudonyms);
