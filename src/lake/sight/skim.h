/* A sight that is quicker at readings. Where it can, it has the lens judge a file by its outline,
 * and reads only the wanted columns. The other files, the tail, and buckets are left to a sight. */
#pragma once

#include "lake/sight/sight.h"
#include "lake/sight/stash.h"

struct skim;

/* These are as sight_open, sight_close and sight_next. */
struct skim *skim_open(struct lake_reader *reader, struct stash *stash, const struct scene *scene,
                       const struct sight_request *request);
void skim_close(struct skim *skim);
int skim_next(struct skim *skim, const struct batch **rows, struct error *err);
