/* Chooses the part of a bucket's index that a search walks through. */
#pragma once

#include "objects/search/search.h"
#include "objects/search/swath.h"

/* Sets *swath to one that has every object that the search can find, and no range of a hidden name.
 * It follows the choices in the cursor, or else puts its own there. Free it even after a failure.
 */
int search_plan(struct search *search, const struct search_bucket *bucket, struct swath *swath,
                struct error *err);
