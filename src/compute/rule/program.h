/* A rule's expressions, compiled for the columns that its inputs have now. Not thread-safe. */
#pragma once

#include "compute/rule/rule.h"
#include "compute/rule/scope.h"
#include "compute/rule/term.h"

struct program {
    struct scope scope;
    struct expr *where, *when, *clear; /* as in the rule */
    struct expr *group[RULE_GROUP_FIELDS_MAX];
    struct expr *fields[RULE_FIELDS_MAX];
    struct expr *position[2]; /* lat and lon, if a term takes them unasked */

    /* Each comes after those in its arguments, and a call that is repeated is one term. */
    struct term *terms;
    size_t term_count, term_capacity;
    size_t where_term_count; /* the first ones */
    bool remembers, hears_silence;
    int64_t reach; /* of its longest window of time */

    struct expr_value *values; /* of the scope's variables, and then of the terms */
};

struct program_options {
    const struct schema *schemas[COMPUTATION_INPUTS_MAX]; /* NULL where it is not known */
    bool needs_all_names; /* else a name that no input has is NULL */
    json_t *warnings;     /* gains a text for each such name; or NULL */
    /* By term, the type of the values that it has kept, for when no input tells; or NULL. */
    const enum expr_type *kept_types;
};

/* The rule must outlive it. */
struct program *program_compile(const struct rule *rule, const struct program_options *options,
                                struct error *err);
void program_free(struct program *program);

/* Finds the models that it names. A term whose model is wrong is NULL, and the last such is the
 * error. */
int program_find_models(struct program *program, const struct snapshot *snapshot,
                        const struct document *rule, struct error *err);

/* Loads a row, and says whether it passes `where`. */
bool program_admit(struct program *program, const struct input_row *row);
/* Works out all terms for what has been loaded. `recalls` has one for each, and may be NULL if none
 * remembers. */
void program_step(struct program *program, union recall *recalls, struct instant *instant);
