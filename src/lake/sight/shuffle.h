/* Files are sorted by devices' real names, whose order would help to guess them. Private to
 * src/lake/sight. */
#pragma once

#include "access/lens.h"

/* Sorts runs by their pseudonyms, which the lens must have. One device's keep their order. */
void shuffle_by_pseudonym(struct lens *lens, struct lens_run *runs, size_t count);
