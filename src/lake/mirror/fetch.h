/* Copying one file of the lake from its store to the hub's disk. */
#pragma once

#include "remote/store/store.h"

struct fetch_site {
    struct fs *fs;
    const char *directory; /* the lake's */
    struct store *home;    /* that has the lake's deed */
};

/* Clears away what a crash has left of earlier fetches. Blocks. */
int fetch_prepare(const struct fetch_site *site, struct error *err);
/* `key` is the file's path within both. ERROR_NOT_FOUND means that it is lost for good. Any thread
 * may call, but only one for each file. Blocks. */
int fetch_file(const struct fetch_site *site, struct store *store, const char *key, uint64_t bytes,
               struct error *err);
