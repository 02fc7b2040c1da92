/* Subjects and their consents as a spreadsheet has them. docs/consent.md has its columns. */
#pragma once

#include "base/slice.h"
#include "base/zone.h"

#include <jansson.h>

struct register_options {
    const char *time_format; /* or NULL to recognise times; it must have passed its check */
    const struct zone *zone; /* of times that name none; NULL for UTC */
};

/* Reads CSV into a list with an object for each row: {"line", "subject"}, and any of "tenancy" (as
 * in a subject's document) and "answer": {"purpose", "agrees", "fields", "given": microseconds}. An
 * error names its line. */
json_t *register_read(struct slice text, const struct register_options *options, struct error *err);
