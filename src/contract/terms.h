/* What the two sides of a contract negotiate. docs/contracts.md says what each term means. */
#pragma once

#include "catalog/price.h"
#include "reading/tier.h"

#define TERMS_BYTES_MAX (256 * KIB)
#define TERMS_STREAMS_MAX 16
#define TERMS_TEXT_MAX 4096

/* The measures that a contract can put a level on. */
enum quality_measure {
    QUALITY_COMPLETENESS,
    QUALITY_CONFORMITY,
    QUALITY_AVAILABILITY,
    QUALITY_AGE,
    QUALITY_CURRENCY,
    QUALITY_MEASURES,
};

/* As documents spell them. */
extern const char *const terms_measure_names[QUALITY_MEASURES];

/* A user's own measure: the mean of a number, or the percentage for which a condition holds. */
struct metric_term {
    const char *name;
    const char *expression;
    double minimum, maximum; /* infinite if not given */
};

struct quality_terms {
    bool is_promised[QUALITY_MEASURES];
    double levels[QUALITY_MEASURES]; /* the least percentage, or the most microseconds */
    int64_t window;
    bool uses_own_times; /* for availability, in place of arrivals */
    /* Only the first `sample_for` of each `sample_every` is measured. Zero: every message is. */
    int64_t sample_for, sample_every;
    struct metric_term *metrics;
    size_t metric_count;
};

/* Its text points into `given`. */
struct contract_terms {
    json_t *given; /* as proposed, with the terms that are only recorded */
    const char *consumer;
    const char **streams;
    size_t stream_count;
    bool names_several;  /* by `streams`, even if that lists one */
    int64_t from, until; /* zero for the moment of agreement, and NEVER */
    enum tier resolution;
    bool allows_reproduction, allows_derivation;
    struct price price;
    struct quality_terms quality;
    json_t *devices, *fields; /* lists of names; NULL for all */
    const char *where;
    bool pseudonymises;
    const char *purpose; /* on a personal stream, the name of one; else any words, or NULL */
    int64_t history; /* the earliest time that it names: INT64_MIN for all, and NEVER for none */
};

extern const struct key terms_keys[];

/* Checks all that can be without the streams. It keeps a reference to `given`, which must not
 * change. On failure too, the terms must be freed. */
int terms_parse(struct contract_terms *terms, json_t *given, struct error *err);
void terms_free(struct contract_terms *terms);

bool terms_name_stream(const struct contract_terms *terms, const char *stream);
/* The name of the consumer's table for one of the streams. For free(). */
char *terms_table(const struct contract_terms *terms, const char *contract, size_t stream);
