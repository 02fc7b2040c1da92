/* A link's `out` and `in`, with its prefixes. */
#pragma once

#include "network/link/link.h"

/* Fills in the passages and the subscriptions. */
int filters_parse(const json_t *body, struct link_spec *spec, struct error *err);
/* Whether each could carry any topic of the link's owner. */
int filters_check_rights(const struct snapshot *snapshot, const struct document *link,
                         struct error *err);
