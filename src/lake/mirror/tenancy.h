/* Which store a lake is in, and which hub a store belongs to. The lake's directory has a marker,
 * and the store a deed, and a hub changes the store only while the deed names it. All block. */
#pragma once

#include "lake/lake.h"

struct tenancy {
    uint64_t hub; /* the id of this data directory */
    char *url;    /* NULL if the lake has no marker */
    bool is_per_stream;
    bool is_rebuilding;
};

/* Comes before the catalogue and the lake are opened, and may be given no store. Moves a lake that
 * has none into a store that is unused. If the store has another hub's lake and the catalogue is
 * empty, it takes that over, fills the catalogue, and returns 1, as it does until tenancy_confirm.
 * Otherwise it returns 0, or -1. */
int tenancy_settle(const struct lake_options *options, struct error *err);
/* Once all else that the hub has in the store has been rebuilt. */
int tenancy_confirm(const struct lake_options *options, struct error *err);

/* From the marker. Free it, whatever the result. */
int tenancy_read(const struct lake_options *options, struct tenancy *tenancy, struct error *err);
void tenancy_free(struct tenancy *tenancy);
/* ERROR_CONFLICT if the store answers, and its deed is absent or names another hub. */
int tenancy_check(struct store *store, const struct tenancy *tenancy, struct error *err);
/* The same, whichever hub the deed names. */
int tenancy_check_present(struct store *store, struct error *err);
