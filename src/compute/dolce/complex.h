/* Translates a complex event to a rule, and the stream that it writes. */
#pragma once

#include "compute/dolce/declaration.h"

#include <jansson.h>

/* Appends their entries, after those of the complex events that feed it, unless that is done. All
 * plain events must have been translated. */
void complex_translate(struct work *work, const struct map *declarations,
                       struct declaration *complex, json_t *entries);
