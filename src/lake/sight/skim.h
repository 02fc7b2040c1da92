/* A sight that is quicker at readings. Where it can, it has the lens judge a file by its outline,
 * and reads only the wanted columns. The other files, the tail, and buckets are left to a sight. */
#pragma once

#include "lake/sight/sight.h"

struct skim;

/* These are as sight_open, sight_close and sight_next. Outlines are kept in the request's stash.
 * The reader's instance must have preserve_insertion_order. */
struct skim *skim_open(struct lake_reader *reader, const struct scene *scene,
                       const struct sight_request *request);
void skim_close(struct skim *skim);
int skim_next(struct skim *skim, const struct batch **rows, struct error *err);
