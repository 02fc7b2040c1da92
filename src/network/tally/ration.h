/* The room that tallies have on a hub. One party, with what its links ask, can take only half of
 * it. This hub's admin can take all. For the tallies' thread. */
#pragma once

#include "base/map.h"
#include "broker/headcount/question.h"

enum ration_good {
    RATION_TALLIES,
    RATION_PORTIONS,
    RATION_BYTES,
    RATION_GOODS,
};

/* Zeroed, nothing is taken. It holds no memory once all have left. */
struct rations {
    size_t taken[RATION_GOODS];
    struct map by_party;
};

struct ration;

/* Takes the room for one tally of whoever asks; or returns NULL if there is none. */
struct ration *ration_join(struct rations *rations, const struct question *question);
/* Takes NULL. */
void ration_leave(struct ration *ration);
size_t ration_left(const struct ration *ration, enum ration_good good);
/* One of its users had `before`, and now has `after`. */
void ration_change(struct ration *ration, enum ration_good good, size_t before, size_t after);
