/* Columns that stand at fixed places, in text whose cells may be blank or hold spaces. */
#pragma once

#include "refine/file/heading.h"

/* Sets the dialect's cuts, for the caller to free, if the header and the rows of a sample that was
 * cut at blanks line up. */
bool aligned_find_cuts(const struct sample *sample, const struct heading *heading,
                       struct dialect *dialect);
