/* One way to measure a stream's messages, which all contracts that ask for the same share. It has a
 * dial on each device that any of them covers. Dials only ever count up. */
#pragma once

#include "access/lens.h"
#include "contract/quality/charter.h"
#include "contract/quality/cover.h"
#include "contract/quality/judge.h"

/* A metric's values are summed in these parts of one. */
#define METER_SCALE 1000000000

enum meter_kind {
    METER_FAULTS, /* completeness and conformity */
    METER_COVER,  /* availability */
    METER_ROWS,   /* usage, or a user's metric: a sum over the readings that a view admits */
    METER_KINDS,
};

/* What a charter asks of one meter. */
struct meter_order {
    enum meter_kind kind;
    const struct charter *charter;
    struct subject subject;
    const struct metric_term *metric; /* for METER_ROWS; NULL for usage */
};

struct meter {
    enum meter_kind kind;
    size_t users, users_of_all_devices;
    size_t number;             /* while its gauge is being packed */
    struct document *document; /* that first asked for it, and holds what it points to */
    bool is_bound;

    const struct stream_spec *agreed;
    struct judge judge;

    struct rhythm rhythm;

    /* That document's, but for any time and device: those are what contracts may differ in. */
    struct view view;
    struct lens lens;
    struct expr *value; /* of a metric */
    bool is_metric, counts_bytes;
    struct batch shown;
    struct buffer rendered;
};

/* Appends what two orders must have in common to share a meter. */
void meter_describe(struct buffer *out, const struct meter_order *order);
/* `meter` is zeroed, and will not move. */
void meter_open(struct meter *meter, const struct meter_order *order);
void meter_close(struct meter *meter);
/* Goes before its first message, and after each change to the table. */
void meter_bind(struct meter *meter, const struct checked_table *table);

/* For METER_ROWS: false if the reading does not count. */
bool meter_measure(struct meter *meter, const struct batch *readings, size_t row, wide *value);
