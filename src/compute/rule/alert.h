/* Writes a rule's values: its alerts, and the names of its groups. */
#pragma once

#include "compute/rule/track.h"

/* An alert that is dated more than this before it is made is historical. */
#define ALERT_FRESH_MAX MINUTE
/* One reading can end a silence in which many were due, and they must all fit into a yield. */
#define ALERT_BYTES_MAX ((size_t)8 << 10)
#define ALERT_GROUP_MAX 1024

/* Appends the name of the group of the reading that the program has loaded. False if it lacks one
 * of the fields. */
bool alert_name_group(struct buffer *out, const struct rule *rule, const struct program *program);

/* Yields one, with the fields as the program has them now. */
void alert_yield(struct yield *yield, const struct cause *cause, enum verdict verdict,
                 struct slice group, const struct rule *rule, const struct program *program);
