/* The audit trail: who did what, when and from where, and what came of it. Entries are chained by
 * their hashes. Any thread may call, and only the functions that say so block. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <jansson.h>
#include <stdint.h>

#define AUDIT_HUB_START "hub.start"

struct audit;

enum audit_outcome {
    AUDIT_OK,
    AUDIT_REFUSED, /* for want of a credential, a right or room, or by a policy */
    AUDIT_FAILED,
};

/* It never holds a token or a reading. What is too long is cut: see row.h. */
struct audit_entry {
    int64_t time;        /* zero for now */
    uint64_t party;      /* who: its id, or zero for a stranger, a subject or the hub itself */
    const char *who;     /* a party's name, or "subject/<name>"; NULL for a stranger */
    const char *address; /* NULL for the hub itself */
    const char *action;
    const char *resource; /* "<kind>/<name>", or NULL */
    uint64_t owner;       /* the party whose data it concerns, or zero */
    enum audit_outcome outcome;
    json_t *detail; /* an object, or NULL. It can be erased without breaking the chain */
};

struct audit_options {
    const char *directory;
    int64_t keep_age, keep_bytes; /* past either, the oldest entries go */
};

/* Blocks. */
struct audit *audit_open(const struct audit_options *options, struct error *err);
/* Writes what is left. No other call may be under way. Blocks. */
void audit_close(struct audit *audit);

/* The ways in which it can be copied off the machine. */
enum audit_copy {
    AUDIT_SYSLOG,
    AUDIT_WEBHOOK,
    AUDIT_COPIES
};

struct audit_status {
    uint64_t last;               /* the number of the last entry on disk */
    uint64_t waiting;            /* entries in memory */
    uint64_t counted;            /* refusals that got no entry of their own, since the start */
    uint64_t dropped;            /* entries that found the memory full, since the start */
    uint64_t lags[AUDIT_COPIES]; /* entries on disk that have yet to be sent */
};

struct audit_status audit_status(struct audit *audit);

/* Copies the entry, which will soon be on disk. It does not wait, so the broker may call it. Past a
 * rate, refusals are only counted. With NULL for the trail it does nothing. */
void audit_record(struct audit *audit, const struct audit_entry *entry);
/* Gives an entry to every count of refusals that has none yet. */
void audit_record_counts(struct audit *audit);
/* Fails while too many entries wait in memory. Then no access that needs one may begin. As much
 * room again is left for those under way, and for what must never be refused. */
int audit_check_room(struct audit *audit, struct error *err);
/* Fails while a subject, named as in an entry, has caused too many entries that are no refusals. */
int audit_check_pace(struct audit *audit, const char *who, struct error *err);
/* Returns once all that was recorded before the call is on disk or, while the disk takes nothing,
 * is held for later. It fails only while entries are being dropped. Blocks. */
int audit_sync(struct audit *audit, struct error *err);

/* A NULL or zero matches any. */
struct audit_search {
    uint64_t owner;
    const char *resource;
    int64_t from;
    bool with_ownerless; /* besides `owner`'s. The hub's own are among those */
};

/* Must not call the trail. */
typedef void audit_visit(void *context, const struct audit_entry *entry);

/* Visits all that were recorded before the call and match, oldest first. Blocks. */
int audit_each(struct audit *audit, const struct audit_search *search, audit_visit *visit,
               void *context, struct error *err);

/* Given an entry, returns the detail that is to take the place of its own, or NULL to leave it. */
typedef json_t *audit_censor(void *context, const struct audit_entry *entry);

/* Erases details, so that no file holds them, and adds their number to *count. Each erasure is an
 * entry too. A rehearsal only counts. It fails on a full disk, and can be repeated. Blocks. */
int audit_erase(struct audit *audit, const struct audit_search *search, audit_censor *censor,
                void *context, bool is_rehearsal, uint64_t *count, struct error *err);
