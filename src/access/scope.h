/* The topics to which a credential is narrowed: filters to publish on, filters to receive, and
 * filters that are denied whatever the others say.
 *
 * In a filter, %c stands for the client's identifier, %u for its user name, and %% for %. */
#pragma once

#include "base/slice.h"
#include "catalog/document.h"
#include "mqtt/topic_set.h"

#define SCOPE_FILTERS_MAX 4096 /* in each list */

enum scope_list {
    SCOPE_PUBLISH,
    SCOPE_SUBSCRIBE,
    SCOPE_DENY,
    SCOPE_LISTS,
};

/* Each list's key in a credential. */
extern const char *const scope_keys[SCOPE_LISTS];

/* Immutable. */
struct scope;

/* What %c and %u stand for. */
struct scope_names {
    struct slice client_id, username;
};

/* Whether the body of a credential has any of the lists. */
bool scope_is_given(const json_t *body);
/* A list that the body lacks is empty. */
struct scope *scope_parse(const json_t *body, struct error *err);
void scope_free(struct scope *scope);

/* Whether a filter of `list` matches some topic that `wanted`, a topic or a filter, does, and no
 * denied filter matches all of them. Allocates nothing. */
bool scope_admits(const struct scope *scope, enum scope_list list, struct scope_names names,
                  struct slice wanted);

/* Leaves only the topics that `list` allows. */
void scope_narrow(const struct scope *scope, enum scope_list list, struct scope_names names,
                  struct topic_set *topics);

/* Whether a name may stand in a filter that allows. One that could reach past its level may not. */
bool scope_name_is_safe(struct slice name);

/* The filter with + for each level that holds %c or %u: all that it could match. For free(). */
char *scope_widest(const char *filter);
