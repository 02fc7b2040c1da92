/* The audit trail: who did what, when and from where, and what came of it. Entries are chained by
 * their hashes. Any thread may call, and only the functions that say so block. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <jansson.h>
#include <stdint.h>

struct audit;

enum audit_outcome {
    AUDIT_OK,
    AUDIT_REFUSED, /* for want of a credential, a right or room, or by a policy */
    AUDIT_FAILED,
};

/* It never holds a token or a reading. */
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

/* Copies the entry, which will soon be on disk. It does not wait, so the broker may call it. Past a
 * rate, refusals are only counted. With NULL for the trail it does nothing. */
void audit_record(struct audit *audit, const struct audit_entry *entry);
/* Fails while entries cannot be kept. Then no access that needs one may begin. */
int audit_check_room(struct audit *audit, struct error *err);
/* Returns once all that was recorded before the call is on disk. Blocks. */
int audit_sync(struct audit *audit, struct error *err);

/* A NULL or zero matches any. */
struct audit_search {
    uint64_t owner;
    const char *resource;
    int64_t from;
};

/* Must not call the trail. */
typedef void audit_visit(void *context, const struct audit_entry *entry);

/* Visits all that were recorded before the call and match, oldest first. Blocks. */
int audit_each(struct audit *audit, const struct audit_search *search, audit_visit *visit,
               void *context, struct error *err);

/* Given an entry, returns the detail that is to take the place of its own, or NULL to leave it. */
typedef json_t *audit_censor(void *context, const struct audit_entry *entry);

/* Erases details, so that no file holds them, and adds their number to *count. A rehearsal only
 * counts. Blocks. */
int audit_erase(struct audit *audit, const struct audit_search *search, audit_censor *censor,
                void *context, bool is_rehearsal, uint64_t *count, struct error *err);
