/* JSON Schema, from draft 4 to 2020-12, and OpenAPI 3.0's `nullable`. */
#pragma once

#include "refine/schema/shape.h"

/* Whether it has any keyword that says what a message is like. */
bool json_schema_is_schema(const json_t *schema);
/* The shape lives as long as both arguments. */
struct shape *json_schema_read(struct shapes *shapes, json_t *schema, struct error *err);
