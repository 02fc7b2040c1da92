/* The recipients that one thread serves: whose turn it is, what each is to be given, and when to
 * try again. It sends nothing itself. Times are those of clock_steady(). */
#pragma once

#include "base/clock.h"
#include "catalog/catalog.h"
#include "contract/courier/outbox.h"

/* Progress is saved this late, so that many deliveries share a sync. A crash repeats those. */
#define ROUND_SAVE_DELAY (100 * MILLISECOND)

struct round;

/* Consecutive notices for one recipient, which gets no others until they are settled. */
struct bundle {
    struct round *round;
    struct recipient recipient;
    char *target; /* a topic or a URL */
    char **notices;
    size_t count, capacity;
    int64_t last; /* the number of the last */
};

/* A bundle has at most `bundle_size` notices. */
struct round *round_new(struct catalog *catalog, size_t bundle_size);
/* With any bundles that are unsettled. */
void round_free(struct round *round);

/* These two are for any thread. */

/* Says that there may be notices for one of a party's addresses. Once the round is being served,
 * call it within the transaction that adds them. */
void round_alert(struct round *round, struct recipient recipient);

struct recipient_state {
    int64_t delivered; /* at least */
    int64_t failures;  /* since the last success */
    struct error problem;
};

struct recipient_state round_state(struct round *round, struct recipient recipient);

/* When there will be something to collect or save, unless an alert comes first. */
int64_t round_deadline(struct round *round);
/* Saves progress if that is due, and returns an array, for free(), of the bundles that are to be
 * sent now. It blocks on the catalogue, and reports its own failures. */
struct bundle **round_collect(struct round *round, int64_t now, size_t *count);
/* Ends the bundle's life. `err` is NULL if all of it arrived. */
void round_settle(struct bundle *bundle, const struct error *err, int64_t now);
void round_save(struct round *round, int64_t now);
