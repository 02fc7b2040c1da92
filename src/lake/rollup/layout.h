/* The columns of a rollup.
 *
 * A stored row stands for some of a bucket's readings, and a bucket may have several, which are
 * merged when they are read. So a late reading only adds a row. To merge "last", a row says when
 * its last reading was: by time, and then by position. */
#pragma once

#include "lake/rollup/place.h"
#include "lake/rollup/recipe.h"

enum {
    BUCKET_TS = READING_TS,
    BUCKET_DEVICE = READING_DEVICE,
    BUCKET_N,
    BUCKET_AT, /* of its last reading; the next column has the position */
    BUCKET_POSITION,
    BUCKET_LAT,
    BUCKET_LON,
    BUCKET_PLACE_AT, /* NULL, like MEASURE_AT, where it is the same as BUCKET_AT */
    BUCKET_PLACE_POSITION,
    BUCKET_FIRST_MEASURE,
};

/* Each numeric field has these, in the order of the fields, so that adding one moves nothing. Where
 * there is one value, as there mostly is in a sparse stream, the first four are left NULL. */
enum {
    MEASURE_COUNT,
    MEASURE_SUM,
    MEASURE_MIN,
    MEASURE_MAX,
    MEASURE_AVG, /* never stored */
    MEASURE_LAST,
    MEASURE_DELTA,
    MEASURE_AT,
    MEASURE_POSITION,
    MEASURE_COLUMNS,
};

struct measure {
    size_t field;  /* its column among the readings' */
    size_t column; /* its first among the rollup's */
    enum column_type type;
    bool is_counter;
};

struct rollup_layout {
    const struct schema *readings;
    const struct recipe *recipe;
    struct schema *schema;
    struct measure *measures;
    size_t measure_count;
    struct place_columns place;
    size_t *shown; /* the columns that users see, in order */
    size_t shown_count;
};

/* Both must outlive it. */
void rollup_layout_make(struct rollup_layout *layout, const struct schema *readings,
                        const struct recipe *recipe);
void rollup_layout_free(struct rollup_layout *layout);

/* Sets wanted[] for the stored columns from which a shown one is worked out. */
void rollup_want(bool *wanted, size_t column);
