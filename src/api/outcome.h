/* The reply to a post of readings, built up a reading at a time. */
#pragma once

#include "refine/receipt.h"

#include <jansson.h>

struct outcome {
    bool is_full;    /* it lists more of the errors, and the duplicates */
    bool is_dry;     /* nothing is to be stored */
    json_t *preview; /* of a dry run */
    size_t count, duplicates, rejected;
    json_t *errors, *duplicate_ranges, *warnings;
    size_t next_fault; /* in the receipt in hand */
};

struct outcome outcome_begin(bool is_full, bool is_dry);
void outcome_free(struct outcome *outcome);

/* Call these in the body's order. `line` is 0 where the body is not read by lines. */

/* For each of the receipt's readings in turn, from index 0. */
void outcome_add_posted(struct outcome *outcome, const struct receipt *receipt, size_t index,
                        uint64_t line);
void outcome_add_unreadable(struct outcome *outcome, uint64_t line, struct slice reason);
/* Only the first few are kept. Takes the text, a JSON string. */
void outcome_warn(struct outcome *outcome, json_t *text);

json_t *outcome_describe(const struct outcome *outcome);
