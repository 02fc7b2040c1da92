/* Cards as replies and notices have them. */
#pragma once

#include "contract/quality/assay.h"

#define VERDICT_VIOLATIONS_MAX 100
/* A reply takes no earlier window once its cards pass this. It is about ten times as long. */
#define VERDICT_CARD_BYTES_MAX (512 * KIB)

/* The measures, from a sum for each of enum quality_measure. */
json_t *verdict_of_sums(const struct sum *sums);
/* The first of the promises that were broken, by device. *count is how many there are in all. */
json_t *verdict_violations(const struct window *window, const struct legend *legend, size_t *count);

/* The row that a stored violation came from, by which a later withdrawal or erasure finds it. */
struct verdict_source {
    uint64_t gauge;
    size_t slot;
};

/* As verdict_violations, but with their sources if the contract has a personal stream. */
json_t *verdict_violations_to_store(const struct window *window, const struct legend *legend,
                                    size_t *count);
bool verdict_find_source(const json_t *violation, struct verdict_source *source);
/* Whether consent still allows a stored violation of the window with those times. Takes off its
 * source. */
bool verdict_recall(json_t *violation, const struct legend *legend, int64_t from, int64_t until);
/* Makes a stored violation fit for a notice, which no withdrawal or erasure can call back. */
void verdict_veil(json_t *violation);

/* {"total", "windows", "earlier"}, with closed windows that are given newest first. What is still
 * open has broken no promise. */
json_t *verdict_of_assay(const struct assay_reading *reading, const struct window *closed,
                         size_t count, bool has_earlier);
