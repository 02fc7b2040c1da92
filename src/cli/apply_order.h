/* The order in which `weir apply` sends documents, so that the order of files does not matter. */
#pragma once

#include <jansson.h>

/* The entries, each with a "document" that has a kind and a name, kind by kind. Processes, rules
 * and models go together, each after those that it needs; those of a cycle stay as they were.
 * Entries of a kind that is no resource are left out. */
json_t *apply_order(const json_t *entries);
