/* Where a JSON Schema's $ref leads. Nothing is ever fetched. */
#pragma once

#include <jansson.h>

/* The part of `root` that a JSON pointer, an $anchor or an $id names, or NULL. */
json_t *reference_find(json_t *root, const char *reference);
