/* One way to measure a stream's messages, which all contracts that ask for the same share. It has a
 * dial on each device that any of them covers. Dials only ever count up. */
#pragma once

#include "access/lens.h"
#include "contract/quality/charter.h"
#include "contract/quality/cover.h"
#include "contract/quality/judge.h"
#include "contract/quality/sizer.h"

/* A metric's values are summed in these parts of one. */
#define METER_SCALE 1000000000

enum meter_kind {
    METER_FAULTS, /* completeness and conformity */
    METER_COVER,  /* availability */
    METER_ROWS,   /* usage, or a user's metric: a sum over the readings that a view admits */
    METER_POOL,   /* usage over all devices, which has only the one dial, in the first slot */
    METER_KINDS,
};

/* What a charter asks of one meter. */
struct meter_order {
    enum meter_kind kind;
    const struct charter *charter;
    struct subject subject;
    const struct metric_term *metric; /* for METER_ROWS; NULL for usage */
};

/* Whether one reading counts, or what it counts for. Meters that have this in common work it out
 * once. */
struct finding {
    uint64_t serial; /* of the specimen that it is for */
    bool counts;
    wide value;
    /* Of an admission that a pool has needed: for each row of that block of the specimen. */
    uint64_t block_serial;
    bool admits[SIZER_BLOCK_ROWS];
};

struct meter {
    struct finding *admission, *measurement; /* its own, or an equal meter's */
    enum meter_kind kind;
    size_t users, users_of_all_devices;
    size_t number;          /* while its gauge is being packed */
    struct charter charter; /* that first asked for it, and holds what it points to */
    bool is_bound;

    const struct stream_spec *agreed;
    struct judge judge;

    struct rhythm rhythm;

    /* That charter's, but for any time and device: those are what contracts may differ in. Its
     * grants are the gauge's. */
    struct view view;
    struct lens lens;
    struct expr *value; /* of a metric */
    bool is_metric, counts_bytes;
    struct sizer sizer;
    struct buffer admission_text, measurement_text; /* which describe those */
    struct finding own_admission, own_measurement;
};

/* Appends what two orders of one gauge must have in common to share a meter. */
void meter_describe(struct buffer *out, const struct meter_order *order);
/* `meter` is zeroed, and will not move. */
void meter_open(struct meter *meter, const struct meter_order *order);
void meter_close(struct meter *meter);
/* Goes before its first message, and after each change to the table. */
void meter_bind(struct meter *meter, const struct checked_table *table);

/* Has those of a map of meters share their findings. Follows each change to the map. */
void meters_share(struct map *meters);

/* The reading in hand, with what has been found of it. Zero it before use. */
struct specimen {
    const struct batch *readings;
    size_t row;
    uint64_t serial;       /* another for each reading, and never zero */
    uint64_t block_serial; /* the same, for the rows that lie in one block with it */
    struct size_cache sizes;
};

/* For METER_POOL: what the rows [first, end) of one block add, of those that are `wanted`. That is
 * by their places in the block. */
struct sum meter_measure_block(struct meter *meter, struct specimen *specimen, size_t first,
                               size_t end, const bool *wanted);

/* For meter_measure. */
void meter_admit(struct meter *meter, const struct specimen *specimen);
void meter_evaluate(struct meter *meter, struct specimen *specimen);

/* What the reading adds to a sum, which may be nothing. Whether it is admitted
 * cannot be foreseen, so that takes no branch. */
static inline struct sum meter_measure(struct meter *meter, struct specimen *specimen)
{
    if (meter->admission->serial != specimen->serial)
        meter_admit(meter, specimen);
    if (meter->measurement->serial != specimen->serial)
        meter_evaluate(meter, specimen);
    int64_t count = meter->admission->counts & meter->measurement->counts;
    return (struct sum){meter->measurement->value & -count, count};
}
