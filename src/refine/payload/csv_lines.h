/* Messages that are lines of CSV, with commas, semicolons or tabs. */
#pragma once

#include "refine/paths.h"
#include "refine/payload/translation.h"

/* Cells are named by a header line, else by the stream's fields in order, else by their positions.
 * Returns false, having done nothing, if the text is not plainly CSV, unless it `must` be. */
bool csv_lines_translate(struct translation *translation, struct paths *paths, struct slice text,
                         bool must);
