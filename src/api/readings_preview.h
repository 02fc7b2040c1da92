/* What a dry run shows of a posted table. */
#pragma once

#include "refine/file/import.h"

/* What was understood, with no rows yet. */
json_t *readings_preview_new(const struct import *import);
/* Counts a row that is a reading, and keeps the first few. */
void readings_preview_add(json_t *preview, const struct import_row *row);
