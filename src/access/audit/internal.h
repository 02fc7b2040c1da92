/* What the trail's own files share. */
#pragma once

#include "access/audit/head.h"
#include "access/audit/pace.h"
#include "access/audit/refusals.h"
#include "access/audit/store.h"
#include "base/memory.h"
#include "base/queue.h"

#include <pthread.h>

/* At half of this no access may begin, and at a quarter refusals are only counted. */
#define AUDIT_WAITING_BYTES_MAX (32 * MIB)

struct audit {
    char *directory;
    int64_t keep_age, keep_bytes;
    struct database *store;
    pthread_t thread;

    /* Held to change the store, and taken before `lock`. */
    pthread_mutex_t writing;
    struct file head_file;
    int verifications; /* nothing is trimmed during one */
    int64_t next_expiry;
    size_t unmeasured_bytes; /* written since the store's size was last found in bounds */

    pthread_mutex_t lock;
    pthread_cond_t has_work, has_progress;
    struct audit_mark head; /* changes under both locks */
    struct queue waiting;   /* of struct audit_row, which have no number yet */
    size_t waiting_bytes;
    /* Since the start: rows that were queued, that a caller waits for, that have been written, and
     * that have been written or are held. */
    uint64_t queued, awaited, written, settled;
    uint64_t counted, dropped;
    uint64_t unreported; /* lost entries that no entry tells of yet */
    struct {
        bool is_made;
        uint64_t sent;
    } copies[AUDIT_COPIES];
    struct refusals *refusals;
    struct pace pace;
    bool is_holding; /* the last write failed */
    bool is_closing;
};

/* audit.c. Needs `lock`. */
void audit_enqueue_counts(struct audit *audit, enum refusals_urge urge);

/* writer.c. All but the first need `writing`. */

void *audit_writer_run(void *opaque);
/* Writes all the rows that were waiting at the call. */
int audit_write_waiting(struct audit *audit, struct error *err);
/* Makes a change whose rows have been chained, from the head on. */
int audit_commit(struct audit *audit, const struct audit_change *change, struct error *err);
/* Chains and commits one row, which it takes, and removes those up to `trimmed`. */
int audit_commit_row(struct audit *audit, struct audit_row row, uint64_t trimmed,
                     struct error *err);

/* retention.c: trims some of what is too old or too much, and returns 1 if it did. Needs
 * `writing`. */
int audit_trim(struct audit *audit, struct error *err);
