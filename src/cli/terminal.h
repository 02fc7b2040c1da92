/* Text from devices and files, made safe to show: it can neither drive a terminal nor reorder a
 * line. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Spells out control characters, and bytes that are not UTF-8. Returns the width in columns. */
size_t terminal_append_text(struct buffer *out, struct slice text);
/* The same JSON, with escapes for those characters that JSON itself lets pass. */
void terminal_append_json(struct buffer *out, struct slice json);
/* A value in that form, and a line ending. */
void terminal_append_value(struct buffer *out, const json_t *value);
/* Writes "speaker: words" to standard error. NULL words are none. */
void terminal_tell(const char *speaker, const char *words);
/* For an error that quotes a file. Returns -1. */
int terminal_clean_error(struct error *err);
