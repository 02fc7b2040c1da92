/* One worker's part of refining: from a run of log records to rows and rejects, by stream. It
 * changes nothing outside itself unless it may learn, so several can run at once. */
#pragma once

#include "refine/observation.h"
#include "refine/paths.h"

/* What a run made for one stream. */
struct output {
    struct paths paths; /* which knows the stream */
    struct batch readings;
    struct buffer own_time; /* a bool for each reading */
    struct batch rejects;
    struct buffer reject_positions; /* a log_position for each reject */
    struct defects defects;
    size_t kept_bytes;       /* as last counted */
    bool has_failed_outputs; /* of a computation, among the rejects */
    bool has_relayed;        /* records */
    bool is_listed;
    struct output *next;
};

enum run_end {
    RUN_FINISHED,
    RUN_FULL,       /* the outputs are as large as they may get */
    RUN_MUST_LEARN, /* a stream, column or device has to be added; the outputs are worthless */
    RUN_FAILED,
};

struct run {
    const struct log_record *records;
    size_t count;
    bool may_learn; /* only for the lake's feeder, while no other refiner runs */

    enum run_end end;
    size_t done;            /* the outputs stand for this many records */
    struct output *outputs; /* the refiner's, until refiner_clear */
    struct error error;
};

struct refiner;

struct refiner *refiner_new(struct streams *streams);
void refiner_free(struct refiner *refiner);

void refiner_run(struct refiner *refiner, struct run *run);
/* Empties the outputs for the next run. */
void refiner_clear(struct refiner *refiner);
/* Must follow a change to the streams. */
void refiner_forget(struct refiner *refiner);
