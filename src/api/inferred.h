/* A stream's inferred fields, shown among those of its document with `inferred: true`.
 *
 * A declared field is checked, and an inferred one takes what comes. So one that is sent back as it
 * was shown is taken out again, and only those that were edited become declared. */
#pragma once

#include "api/hub.h"

/* These are a resource's `expand` and `contract`. */
void inferred_show(struct hub *hub, const struct document *stream, json_t *body);
bool inferred_take_out(struct hub *hub, const struct document *before, json_t *body);
