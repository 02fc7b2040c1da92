/* Compiles a DOLCE program to ordinary documents, as docs/dolce.md describes. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <jansson.h>

#define DOLCE_ENDING ".dolce"
#define DOLCE_BYTES_MAX ((size_t)256 * 1024)

/* Gives entries as notation_read does: a rule and a stream for each complex event, and one stream,
 * named after the file, for the events that `sources` does not place. That is NULL, or a list such
 * as "plant,Door=doors". An error starts with "path:line". */
json_t *dolce_compile(struct slice text, const char *path, const char *sources, struct error *err);
