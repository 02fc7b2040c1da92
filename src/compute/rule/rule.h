/* The rule document, which docs/rules.md describes. */
#pragma once

#include "compute/operator.h"
#include "compute/rule/area.h"

#define RULE_FIELDS_MAX 32
#define RULE_GROUP_FIELDS_MAX 8

struct rule {
    struct computation computation;
    char *where, *when, *clear; /* the first and the last may be NULL */
    int64_t hold;               /* `for`, or zero */
    bool is_for_each;
    bool is_stateless;  /* it judges each reading by itself */
    uint32_t condition; /* a hash of `where` and `when` */
    /* If it mixes devices, the fields that tell its groups apart: none for `all`. */
    char *group[RULE_GROUP_FIELDS_MAX];
    size_t group_count;
    struct rule_field {
        char *name, *text;
    } fields[RULE_FIELDS_MAX];
    size_t field_count;
    struct areas areas;
    /* Compiled with no field known. Each later program has the same terms in the same order. */
    struct program *outline;
};

extern const struct operator_type rule_operator;
