/* Puts what a refiner made into a stream's tables, less what they have already. For the lake's
 * feeder. */
#pragma once

#include "refine/receipt.h"
#include "refine/refiner.h"
#include "refine/relays.h"

struct tally {
    uint64_t stored, duplicates, rejected;
};

/* Zero it, and set `receipts` if senders may be waiting to hear, and `relays` and `observe` if
 * they are wanted. */
struct store {
    const struct lake *lake; /* if it is set, nothing is stored once lake_check_sound fails */
    struct receipts *receipts;
    struct relays *relays;
    observer *observe;
    void *observer_context;
    struct tally tally;
    struct buffer marks, duplicates;
    struct observation *observations;
    size_t observation_capacity;
};

void store_free(struct store *store);
/* Leaves in the run's outputs only the rows that were stored. May block on the disk. */
void store_run(struct store *store, const struct run *run);
