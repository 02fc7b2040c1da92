/* What a policy, or one of its exceptions, asks of an access. Each list that it has must match, by
 * any of its items. */
#pragma once

#include "access/policy/action.h"
#include "access/policy/subnet.h"
#include "access/policy/week.h"
#include "catalog/keys.h"

#define CONDITION_ITEMS_MAX 256 /* in each list */

// clang-format off
#define CONDITION_KEYS                                                            \
    {"parties", KEY_TEXT | KEY_LIST, false}, {"actions", KEY_TEXT | KEY_LIST, false},     \
    {"resources", KEY_TEXT | KEY_LIST, false}, {"addresses", KEY_TEXT | KEY_LIST, false}, \
    {"days", KEY_TEXT | KEY_LIST, false}, {"hours", KEY_TEXT | KEY_LIST, false}
// clang-format on

/* Whatever is zero matches any. */
struct condition {
    json_t *parties, *resources; /* lists of patterns */
    uint32_t actions;            /* a bit for each */
    struct subnet *subnets;
    size_t subnet_count;
    unsigned days;
    struct week *week;
};

/* Fills in a zeroed one, which must be freed whatever the result. */
int condition_parse(struct condition *condition, const json_t *body, struct error *err);
void condition_free(struct condition *condition);

/* Judges all but the time. An address that is not known gets the answer `in_doubt`. */
bool condition_matches(const struct condition *condition, const struct access *access,
                       bool in_doubt);
