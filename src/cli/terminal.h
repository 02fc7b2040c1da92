/* Text from devices and files, made safe to show: it can neither drive a terminal nor reorder a
 * line. */
#pragma once

#include "base/buffer.h"

/* Spells out control characters, and bytes that are not UTF-8. Returns the width in columns. */
size_t terminal_append_text(struct buffer *out, struct slice text);
/* The same JSON, with escapes for those characters that JSON itself lets pass. */
void terminal_append_json(struct buffer *out, struct slice json);
