/* Cards as replies and notices have them. */
#pragma once

#include "contract/quality/assay.h"

#define VERDICT_VIOLATIONS_MAX 100
/* A reply takes no earlier window once its cards pass this. It is about ten times as long. */
#define VERDICT_CARD_BYTES_MAX (512 * KIB)

/* {"devices": {name: measures}}, by name, and "others": {stream: measures} if there are any. */
json_t *verdict_of_devices(struct slice bytes, const struct legend *legend);
/* The measures, from a sum for each of enum quality_measure. */
json_t *verdict_of_sums(const struct sum *sums);
/* The first of the promises that were broken, by device. *count is how many there are in all. */
json_t *verdict_violations(struct slice bytes, const struct legend *legend, size_t *count);
/* {"total", "windows", "earlier"}, with closed windows that are given newest first. What is still
 * open has broken no promise. */
json_t *verdict_of_assay(const struct assay_reading *reading, const struct window *closed,
                         size_t count, bool has_earlier);
