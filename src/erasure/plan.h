/* A footprint in a form that can be stored: a list of {"stream", "id", "owner", "automatic",
 * "body", "readings": [[device, from, until]]}. */
#pragma once

#include "contract/personal/footprint.h"

json_t *plan_from_footprint(const struct footprint *footprint);
/* Each stream is as the snapshot has it. One that has been deleted is as it was, for its messages
 * are still in the log. Free the footprint whatever the result. */
int plan_to_footprint(const json_t *plan, const struct snapshot *snapshot,
                      struct footprint *footprint, struct error *err);
