/* What `weir get` and `weir delete` need to treat tokens as they do documents. */
#pragma once

#include <stdbool.h>

/* Whether the word, given as a KIND, means tokens. */
bool token_is_kind(const char *word);

/* What a listing shows after the id. Ends with NULL. */
extern const char *const token_columns[];
