/* A condition on records that have no schema, so that one name may have another type in each.
 *
 * It is a tree of `and` and `or` over tests, into which each `not` has been pushed. A test is an
 * ordinary expression, checked for every choice of its names' types; a record takes the version
 * that fits it. With none the test is unknown, unless it reads the value's spelling. Immutable. */
#pragma once

#include "expr/datum.h"

#define PREDICATE_NAMES_MAX 3     /* in one test */
#define PREDICATE_VERSIONS_MAX 27 /* each of those as text, a number or a time */
#define PREDICATE_INTERVALS_MAX 6 /* two of each type */

enum predicate_kind {
    PREDICATE_ALL, /* of its parts */
    PREDICATE_ANY,
    /* The rest are tests. All but the last have one name. */
    PREDICATE_ABSENT,
    PREDICATE_BOX,
    PREDICATE_BOUNDED, /* it can hold only in its intervals */
    PREDICATE_OTHER,
};

/* The values of one type between two ends. An end that is NULL is no limit. */
struct interval {
    enum expr_type type; /* EXPR_FLOAT for any number */
    struct expr_value low, high;
    bool lacks_low, lacks_high;
};

/* With its edges. It crosses the 180th meridian if its west is greater than its east. */
struct box {
    struct point south_west, north_east;
};

struct predicate {
    enum predicate_kind kind;
    struct predicate **parts;
    size_t count, capacity;

    bool is_negated;                  /* it holds where its test is false */
    char *names[PREDICATE_NAMES_MAX]; /* in lower case, with _ for - */
    size_t name_count;
    bool reads_spelling; /* as the text of its one name, if no version fits the value */
    struct box box;
    struct interval intervals[PREDICATE_INTERVALS_MAX]; /* these allow for `is_negated` */
    size_t interval_count;
    char *past_prefix; /* what an interval of text points to */
    struct predicate_version {
        enum expr_type types[PREDICATE_NAMES_MAX];
        struct expr *expr;
    } * versions;
    size_t version_count, version_capacity;
};

/* `fixed` are names that always have the one type. */
struct predicate *predicate_compile(const char *text, const struct expr_variable *fixed,
                                    size_t count, struct error *err);
void predicate_free(struct predicate *predicate);

/* What is known of a name in a record, or in a set of them. */
struct extent {
    struct datum least;
    /* The rest is for a set, where `least` is neither absent nor a position. */
    bool varies;
    struct expr_value most;
    bool has_gaps; /* it may be absent from some */
};

typedef struct extent predicate_lookup(const void *record, const char *name);

/* Whether it is true of a record. Of a set, false only if it is true of none. */
bool predicate_may_hold(const struct predicate *predicate, predicate_lookup *lookup,
                        const void *record);

/* For the compiler: makes a test PREDICATE_BOUNDED, if its versions allow. */
void predicate_find_intervals(struct predicate *test);
