/* One try at removing a footprint from everything that the hub stores. Each step may be repeated,
 * so after a failure or a crash a new removal simply begins again. One at a time. */
#pragma once

#include "contract/personal/footprint.h"
#include "erasure/erasure.h"

struct removal;

struct removal_options {
    const struct eraser_options *hub;
    const struct footprint *footprint;
    int64_t requested; /* the metadata goes of the devices that the subject had then */
    int64_t arrived;   /* removal_first_arrival of an earlier try, or NEVER */
    log_position mark; /* the same for each try, and for no other erasure: see claim_judge */
    /* Is asked now and then, and its failure ends the call. */
    int (*check_wanted)(void *context, struct error *err);
    void *context;
    /* Else the computations that write its streams stand still, from the rehearsal until it is
     * freed. */
    bool is_dry_run;
};

/* What the options point to must outlive it. */
struct removal *removal_new(const struct removal_options *options);
void removal_free(struct removal *removal);

/* Each of these blocks. `counts` is an object of numbers, with such an object for each stream under
 * "streams". A number is only ever raised, to what this call has found or removed, so that what an
 * earlier try removed stays counted. */

/* Finds what there is, and changes none of it. */
int removal_rehearse(struct removal *removal, json_t *counts, struct error *err);
/* After a rehearsal: a time before which none of the readings had arrived. NEVER if there are none.
 * What tells it is about to go, so store it for the next try. */
int64_t removal_first_arrival(const struct removal *removal);
/* Must follow a rehearsal, with no reprocessing since that began. */
int removal_perform(struct removal *removal, json_t *counts, struct error *err);
