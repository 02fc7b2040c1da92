/* Whether a query's text has any place in which a value could stand. */
#pragma once

#include "base/slice.h"

/* True if it has a string, a comment, a number but for a short count as in LIMIT 10, or a word that
 * may be a value. `names` has those of the tables and their fields. `has_run` means that the query
 * succeeded, so that its bare words were all understood. */
bool quotation_is_possible(const char *sql, const char *names, bool has_run);

/* Whether the text has it, in any case, with no letter or digit on either side. */
bool quotation_has_word(const char *text, struct slice word);
