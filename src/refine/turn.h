/* Standing in for the refinery's thread, as the lake's feeder. Private to src/refine. */
#pragma once

#include "refine/refinery.h"
#include "refine/streams.h"

/* Holds until the turn ends. */
struct turn {
    const struct streams *streams;
    log_position refined;
    uint64_t reroutings; /* how many changes may have altered where a message goes */
};

/* Blocks. */
struct turn refinery_take_turn(struct refinery *refinery);
void refinery_end_turn(struct refinery *refinery);

const struct refinery_options *refinery_options_of(const struct refinery *refinery);
/* Held by the one reprocessing that may run. */
pthread_mutex_t *refinery_reprocess_lock(struct refinery *refinery);
