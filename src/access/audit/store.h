/* The trail's rows in their SQLite file. Any thread may call, and every call blocks, though only
 * for a bounded number of rows. */
#pragma once

#include "access/audit/row.h"
#include "catalog/database.h"

#define AUDIT_STORE_FILE "audit.db"

struct database *audit_store_open(const char *directory, enum database_mode mode,
                                  struct error *err);

/* It is made whole or not at all. */
struct audit_change {
    const struct audit_row *added;
    size_t added_count;
    const struct audit_row *erased; /* with their new details */
    size_t erased_count;
    uint64_t trimmed; /* the rows up to this number go */
};

int audit_store_change(struct database *store, const struct audit_change *change,
                       struct error *err);

/* Zeroed if there is no row. */
int audit_store_last(struct database *store, struct audit_mark *last, struct error *err);
/* Adds the row with this number, if there is one. */
int audit_store_get(struct database *store, uint64_t number, struct audit_rows *rows,
                    struct error *err);
/* The bytes in use. The file keeps those that were freed, to use them again. */
int64_t audit_store_size(struct database *store, struct error *err);

/* A NULL or zero matches any. */
struct audit_filter {
    int64_t from, to; /* but for these, which are both included */
    uint64_t owner;
    uint64_t viewer; /* the owner or the party */
    const char *resource;
    bool with_ownerless; /* besides `owner`'s */
};

#define AUDIT_EVERYTHING ((struct audit_filter){.from = INT64_MIN, .to = INT64_MAX})

bool audit_filter_passes(const struct audit_filter *filter, const struct audit_row *row);

/* Adds, in order, those that pass of the next few hundred rows after *after and up to `last`, and
 * moves *after past them all. */
int audit_store_read(struct database *store, const struct audit_filter *filter, uint64_t *after,
                     uint64_t last, struct audit_rows *rows, struct error *err);

/* How far the copy with this name has got. Zero for a new one. */
int audit_store_position(struct database *store, const char *name, uint64_t *number,
                         struct error *err);
int audit_store_save_position(struct database *store, const char *name, uint64_t number,
                              struct error *err);
