/* Hands copies of new readings from the refinery to the tallies' thread, which makes every call
 * but intake_hear. The refinery never waits: what finds no room is lost, and read from the lake. */
#pragma once

#include "base/map.h"
#include "refine/refinery.h"

#define INTAKE_BYTES_MAX (64 * MIB)

struct parcel {
    struct schema *schema; /* NULL if it is empty. Rows that had an earlier one are dropped */
    struct batch readings;
    bool has_lost;
};

/* Where one stream's readings come. */
struct chute {
    struct parcel filling; /* under the intake's lock */
    struct parcel taken;
    size_t users;
};

/* Zero it, and initialise the lock. */
struct intake {
    atomic_size_t chute_count;
    pthread_mutex_t lock;
    struct map chutes; /* by stream */
    size_t bytes;
};

/* It gets whatever a snapshot of the table that is taken afterwards lacks. */
struct chute *intake_join(struct intake *intake, uint64_t stream);
/* Takes NULL. */
void intake_leave(struct intake *intake, struct chute *chute);

void intake_hear(struct intake *intake, const struct stream_readings *streams, size_t count);
/* Puts what has come since the last call in place of each chute's `taken`. */
void intake_take(struct intake *intake);
