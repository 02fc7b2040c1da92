/* Finding one's way in JSON that is too large to parse at once, or not quite JSON. */
#pragma once

#include "base/buffer.h"

/* Whether a file that starts so is meant as JSON. */
bool json_text_starts(struct slice text);
/* The length of the white space, commas, comment lines and code fences that `text` starts with. */
size_t json_text_gap(struct slice text);

/* Follows one value through any number of pieces of text, without checking it. Zero it first. */
struct json_walk {
    size_t depth;
    bool in_string, after_backslash;
    bool has_ended;
};

/* Returns how much of `text` belongs to the value. */
size_t json_text_walk(struct json_walk *walk, struct slice text);

/* Copies a value, with null for NaN and infinities, and no commas before a bracket. */
void json_text_repair(struct slice text, struct buffer *out);
