/* Runs a computation that has not been applied on stored rows, with its real operator and fresh
 * states. Nothing is kept, and no webhook hears of it. */
#pragma once

#include "catalog/catalog.h"
#include "compute/operator.h"

#define TRIAL_READINGS_MAX 10000000
#define TRIAL_OUTPUTS_MAX 1000000
#define TRIAL_TIME_MAX (30 * SECOND)
#define TRIAL_SHOWN_MAX 10000
#define TRIAL_SHOWN_BYTES_MAX (8 * MIB)

struct trial_options {
    struct catalog *catalog;
    struct lake *lake;
    const struct document *document; /* its owner is who reads */
    log_position end;                /* which must have been refined */
    int64_t since, until;            /* the readings' own times, without the second */
    const char *device;              /* NULL for all */
    bool is_by_time;                 /* else they come in the order of their arrival */
    uint64_t shown;                  /* the most outputs to keep, and the most errors */
    bool (*is_abandoned)(void *context);
    void *context;
};

struct trial_findings {
    uint64_t count, shown;
    struct buffer json; /* the first `shown`, as objects between commas */
};

/* Zero it before use. */
struct trial {
    uint64_t readings;
    uint64_t overtaken;            /* those that came after a newer one which shares their state */
    struct trial_findings outputs; /* each with ts, device and its fields */
    struct trial_findings errors;  /* each with ts, device and reason */
    const char *bound;             /* the name of the one that it stopped at; or NULL */
};

/* Judges the document as applying it would, and may append texts to `warnings`. */
int trial_check(const struct trial_options *options, json_t *warnings, struct error *err);
/* Free the trial whatever the result. Blocks. */
int trial_run(struct trial *trial, const struct trial_options *options, struct error *err);
void trial_free(struct trial *trial);
