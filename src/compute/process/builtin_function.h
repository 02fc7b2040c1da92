/* A built-in function: from a device's state and a reading's numbers to some results. */
#pragma once

#include "catalog/keys.h"
#include "compute/process/builtin_window.h"

#define BUILTIN_OPERANDS_MAX 2
#define BUILTIN_RESULTS_MAX 2

/* What `with` gives. */
union builtin_settings {
    struct {
        int64_t duration; /* zero if the window is a count */
        size_t count;
    } average;
    struct {
        double first_quality, least_quality;
        double reference_rate, reference_kelvin, activation_energy;
    } decay;
};

struct builtin_state {
    bool has_begun;
    int64_t newest; /* the time of the last reading that counted */
    union {
        struct {
            double lat, lon, total;
        } trip;
        struct {
            double loss, celsius;
        } decay;
    } kept;
    struct mean_window window;
};

struct builtin_step {
    int64_t ts;    /* not before the state's newest */
    bool may_grow; /* the window may double its memory */
    double operands[BUILTIN_OPERANDS_MAX];
    double results[BUILTIN_RESULTS_MAX];
};

/* A number that it takes from each reading. */
struct builtin_operand {
    const char *key;   /* of `with`, which names the field */
    const char *field; /* if that is absent */
    const char *unit;  /* to which it is converted from the field's declared one; or NULL */
    double least, most;
};

struct builtin_function {
    const char *name;
    const struct key *keys;
    /* Each of these two ends early at a zeroed one. */
    struct builtin_operand operands[BUILTIN_OPERANDS_MAX];
    struct builtin_result {
        const char *name, *unit;
    } results[BUILTIN_RESULTS_MAX];

    /* May be NULL. */
    int (*parse)(union builtin_settings *settings, const json_t *with, struct error *err);
    /* Sets the step's results, which are finite. If it fails, the reading has not counted. */
    int (*run)(const union builtin_settings *settings, struct builtin_state *state,
               struct builtin_step *step, struct error *err);
};

/* Ends with a zeroed one. */
extern const struct builtin_function builtin_functions[];
