/* What editors, word processors and web pages do to a document, which a parser either takes for
 * text or reports in its own terms. Each function returns the cause and the way out, or NULL. */
#pragma once

#include "base/buffer.h"

/* In a key or a value that has no quotes. */
const char *slip_in_scalar(const char *text);
/* On the line, counted from 1, where parsing failed, or shortly before. Sets *line to which. */
const char *slip_near_line(struct slice text, size_t *line);

/* Turns a Markdown code fence around the whole text into blank lines. */
void slip_remove_fence(struct buffer *text);
