/* weir contract quality. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Appends tables of a report's totals and violations. `if_cut` follows the count of those, if there
 * are earlier windows than the report has. */
void quality_write_report(struct buffer *out, const json_t *report, const char *if_cut);
