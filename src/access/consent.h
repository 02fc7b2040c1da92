/* One subject's answer to one purpose. It is an internal document, named "<subject>/<purpose>" and
 * owned by its subject. One that no longer stands is kept, for it tells when readings were shared.
 */
#pragma once

#include "access/purpose.h"
#include "access/subject.h"

extern const struct kind consent_kind;

enum consent_state {
    CONSENT_GIVEN,
    CONSENT_WITHDRAWN,
    CONSENT_LAPSED, /* its purpose was changed or deleted */
};

/* As replies spell them. Ends with NULL. */
extern const char *const consent_state_names[];

/* A time during which a consent stood, by the clock. */
struct consent_span {
    int64_t from, until; /* NEVER while it stands */
};

struct consent {
    enum consent_state state;
    char edition[PURPOSE_EDITION_SIZE];
    json_t *fields; /* the optional ones that were agreed to */
    int64_t changed_at;
    char *by;                   /* the name of the party that recorded it; NULL for the subject */
    struct consent_span *spans; /* oldest first. If there were many, the oldest are joined */
    size_t span_count;
};

/* NULL if there has never been one. */
const struct document *consent_find(const struct snapshot *snapshot, const char *subject,
                                    const char *purpose);
/* All of one subject's, in any state, by purpose. */
struct shelf consent_shelf(const struct snapshot *snapshot, const char *subject);
const char *consent_purpose_name(const struct document *consent);
/* NULL if it has gone. */
const struct document *consent_subject(const struct snapshot *snapshot,
                                       const struct document *consent);

/* Each of these takes NULL for the consent. */
bool consent_is_given(const struct document *consent);
/* Whether it is given, and to that edition. If so, *agreed is as for a grant. */
bool consent_stands(const struct document *consent, const struct document *purpose,
                    uint64_t *agreed);

struct consent_move {
    const struct document *subject;
    const char *purpose;
    const json_t *fields; /* to give: a list of optional ones, or NULL for none */
    const char *edition;  /* to give: the one that was read, or NULL for whichever it is */
    const char *by;       /* as in struct consent */
    int64_t now;
};

/* Each returns 1 if it changed anything, 0 if that was so already, or -1. */
int consent_give(struct change *change, const struct consent_move *move, struct error *err);
/* With NULL for the purpose, all of the subject's. */
int consent_withdraw(struct change *change, const struct consent_move *move, struct error *err);
/* Withdraws, and stores the "no" even if no consent stood, so that an old file cannot undo it. The
 * purpose must exist, or have been answered. */
int consent_decline(struct change *change, const struct consent_move *move, struct error *err);
