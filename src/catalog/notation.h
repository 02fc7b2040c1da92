/* Documents as people write them: in YAML or JSON, in any encoding that base/encoding.h detects. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <jansson.h>

/* Reads YAML or JSON into an array of {"line": N, "document": D}: one for each document, and for
 * each item of a document that is a list, or {"items": list}. An error starts with "name:line". */
json_t *notation_read(struct slice text, const char *name, struct error *err);
/* Reads YAML or JSON that must be one value, and leaves a list whole. */
json_t *notation_read_value(struct slice text, const char *name, struct error *err);

/* Appends YAML that reads back as the same value. */
void notation_write_yaml(struct buffer *out, json_t *document);
/* The same for other programs, many of which read YAML 1.1. Text that is not just ASCII words is in
 * double quotes, where JSON's escapes hold. */
void notation_write_portable_yaml(struct buffer *out, json_t *document);
/* JSON whose numbers are also numbers to a program that reads it as YAML 1.1. */
void notation_write_portable_json(struct buffer *out, json_t *value);

/* What a scalar without quotes means, by YAML 1.2's core schema: "on" and "no" are text. */
json_t *notation_plain_value(const char *text);
