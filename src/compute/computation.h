/* What processes, rules and models have in common: each reads the rows of its inputs in the order
 * of the log, and writes the stream that has its name. */
#pragma once

#include "catalog/document.h"
#include "catalog/keys.h"

#define COMPUTATION_INPUTS_MAX 8
#define COMPUTATIONS_MAX 1000
#define COMPUTATIONS_PER_PARTY_MAX 200

extern const struct kind process_kind, rule_kind, model_kind;
/* Those three. Ends with NULL. */
extern const struct kind *const computation_kinds[];

/* The first member of the spec of each of those kinds. */
struct computation {
    char *inputs[COMPUTATION_INPUTS_MAX];
    size_t input_count;
    json_t *notify; /* the URLs to which its outputs are posted, as a list; or NULL */

    /* Its kind sets the rest. */
    const struct operator_type *type; /* NULL if it reads no rows, and writes no stream */
    json_t *fields;        /* that its stream is made with, as in a stream's document; or NULL */
    uint64_t state_format; /* states that were saved under another are dropped */
    bool mixes_devices;    /* one device's outputs can depend on another's readings */
};

static inline const struct computation *computation_of(const struct document *document)
{
    return document->spec;
}

/* Reads `input` and `notify`, if the body has them. Clear it whatever the result. */
int computation_parse(struct computation *computation, const json_t *body, struct error *err);
void computation_clear(struct computation *computation);

/* The one with this name, of whatever kind; or NULL. */
const struct document *computation_find(const struct snapshot *snapshot, const char *name);
/* The stream that it writes; or NULL. */
const struct document *computation_output(const struct snapshot *snapshot,
                                          const struct document *document);

/* A walk over all of them. Zero it to begin. */
struct computation_walk {
    size_t kind, index;
};

/* NULL after the last. */
const struct document *computation_next(const struct snapshot *snapshot,
                                        struct computation_walk *walk);

/* The `admit` of each kind, or the start of it. */
int computation_admit(const struct snapshot *snapshot, const struct document *document,
                      struct error *err);
/* The `follow` of one kind, for them all. It makes the streams that they write, and refuses a
 * change that takes from one its input or its stream. */
int computation_follow(struct change *change, const struct snapshot *before, struct error *err);
