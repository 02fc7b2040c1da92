/* One entry of a stream document's `fields`. */
#pragma once

#include "refine/stream.h"

/* On failure too, the field must be freed. */
int field_parse(struct field *field, const char *key, json_t *body, struct error *err);
void field_free(struct field *field);
