/* The mirror's state, shared by the files of src/lake/mirror and by no others. */
#pragma once

#include "lake/internal.h"
#include "lake/mirror/cache.h"
#include "lake/mirror/layout.h"
#include "lake/mirror/manifest.h"
#include "lake/mirror/mirror.h"
#include "lake/mirror/tenancy.h"

/* How many requests are under way for one table, and how many tables are shipped at once. */
#define MIRROR_REQUESTS_AT_ONCE 4
#define MIRROR_TABLES_AT_ONCE 4

/* A Parquet file in the store. */
struct stored_file {
    uint64_t bytes;            /* zero until it is known to be there */
    struct cache_entry *entry; /* NULL if it was there at the start, and not listed */
    int64_t doomed_at;         /* when it was found unlisted, by the steady clock; or zero */
};

#define LOG_COPY_OUTDATED UINT64_MAX

/* What the store has of a table's Delta log. */
struct log_copy {
    struct map sizes; /* by name, each a uint64_t, which may be LOG_COPY_OUTDATED */
    int64_t versions;
    char *pointer; /* the text of _last_checkpoint, if that is known */
};

/* One table's way to the store. It outlasts a table that is dropped. */
struct consignment {
    struct table_address address;
    struct store *store;
    int64_t versions_at_start;

    /* Under the mirror's lock: what the thread has yet to take up. */
    struct {
        struct manifest *manifest;
        struct file_set passing;
        bool is_nudged, is_dropped, wants_purge;
    } post;

    /* The rest is the thread's. */
    struct manifest *manifest; /* the newest; NULL before its first, and once it is dropped */
    /* Files that the table no longer has, but a commit that is to be shipped adds. Holding them
     * keeps them on the disk. */
    struct file_set passing;
    bool is_dropped, may_have_claim, is_claimed, is_surveyed, is_purging;
    bool needs_head, needs_log;
    bool has_lost_files; /* so a file that is not listed may have their rows */
    struct map stored;   /* by key, each a struct stored_file */
    struct log_copy log;
    struct map in_base; /* the names of the files in the manifest's base */
    char *base;
    struct map old_bases; /* the keys of those that are still in the store */
    int64_t sweep_due;
    struct error failure; /* of the last round; its code is zero if there was none */
};

struct mirror {
    struct lake *lake;
    const struct lake_options *options;
    struct tenancy tenancy;
    struct cache *cache;
    uint64_t last_id_at_start; /* of any document */
    pthread_t thread, listener;
    _Atomic uint64_t progress; /* grows with each request that changes the store */
    atomic_bool is_cut_off;
    _Atomic uint64_t editions_shipped; /* the inventory has all of the catalogue's before this */

    pthread_mutex_t lock; /* taken after the lake's */
    pthread_cond_t work, round_ended;
    struct map consignments; /* by their addresses' `label` */
    struct map containers;   /* by stream, each a struct store * */
    bool has_post, is_hurried, is_stopping;
    uint64_t asked, answered; /* waiters' tickets */
    struct error outcome;     /* of the last round; its code is zero for success */

    /* The thread's. */
    bool has_surveyed;
    uint64_t inventory_hash;
};

/* mirror.c. With the lock. */
struct consignment *mirror_consignment(struct mirror *mirror, const char *table, uint64_t stream);
void consignment_free(struct mirror *mirror, struct consignment *consignment);
/* For the thread, and without: says that the store has the file. */
struct stored_file *consignment_note(struct consignment *consignment, const char *key,
                                     const struct lake_file *file);
/* Likewise: puts its base, if it has one, among the old ones. */
void consignment_retire_base(struct consignment *consignment);

/* round.c: the thread, which is given the mirror. */
void *mirror_run(void *argument);

/* The rest are for that thread, and block. */

/* survey.c */
/* Once after a start, before the store is changed. Fails if it is ahead of the catalogue. */
int survey_store(struct mirror *mirror, struct error *err);
/* Finds what the store has of one table, and first claims its folder if it is new. */
int survey_table(struct mirror *mirror, struct consignment *consignment, struct error *err);

/* ship.c */
int ship_table(struct mirror *mirror, struct consignment *consignment, struct error *err);
int ship_inventory(struct mirror *mirror, struct error *err);
/* From the hub's disk, where the key is the file's path within the lake. */
int ship_file(struct mirror *mirror, const struct consignment *consignment, const char *key,
              struct store_upload upload, uint64_t *bytes, struct error *err);
/* Fails once the table has been dropped. What was read from its folder before a success was its
 * own, and not a namesake's. */
int ship_check_wanted(struct mirror *mirror, const struct consignment *consignment,
                      struct error *err);

/* clear.c */
/* Deletes the files that the table has lost, when their time has come, and sets `sweep_due`. */
int clear_unlisted(struct mirror *mirror, struct consignment *consignment, struct error *err);
int clear_old_bases(struct mirror *mirror, struct consignment *consignment, struct error *err);
int clear_dropped(struct mirror *mirror, struct consignment *consignment, struct error *err);
int clear_key(struct mirror *mirror, struct store *store, const char *key, struct error *err);

/* log_copy.c */
/* Notes an object that the store has in the log's folder. */
void log_copy_note(struct log_copy *copy, const char *name, uint64_t bytes);
void log_copy_clear(struct log_copy *copy);
/* Outdates those whose size on the disk is another, as it is once an erasure has scrubbed them. */
int log_copy_compare(struct mirror *mirror, struct consignment *consignment, struct error *err);
/* Appends the commits that the store lacks to a manifest's head. */
int log_copy_write_missing(struct mirror *mirror, const struct consignment *consignment,
                           struct buffer *head, struct error *err);
/* Makes the copy equal to the log, as far as the manifest reaches. */
int log_copy_ship(struct mirror *mirror, struct consignment *consignment, struct error *err);
