#include "network/tally/ration.h"

#include "access/rights.h"
#include "base/memory.h"

static const size_t limits[RATION_GOODS] = {1024, 8192, 256 * MIB};

struct ration {
    struct rations *rations;
    bool has_all;
    size_t taken[RATION_GOODS];
};

struct ration *ration_join(struct rations *rations, const struct question *question)
{
    bool has_all = rights_is_admin(question->party) && !question->is_foreign;
    uint64_t key[] = {question->party, has_all};
    struct ration *ration = map_find(&rations->by_party, MAP_KEY(key));
    if (ration ? ration_left(ration, RATION_TALLIES) == 0
               : rations->taken[RATION_TALLIES] == limits[RATION_TALLIES])
        return NULL;
    if (!ration) {
        ration = map_add(&rations->by_party, MAP_KEY(key), sizeof *ration);
        *ration = (struct ration){rations, .has_all = has_all};
    }
    ration_change(ration, RATION_TALLIES, 0, 1);
    return ration;
}

void ration_leave(struct ration *ration)
{
    if (!ration)
        return;
    ration_change(ration, RATION_TALLIES, 1, 0);
    if (ration->taken[RATION_TALLIES] == 0)
        map_remove(&ration->rations->by_party, ration);
}

static size_t rest_of(size_t limit, size_t taken)
{
    return limit > taken ? limit - taken : 0;
}

size_t ration_left(const struct ration *ration, enum ration_good good)
{
    size_t own = rest_of(ration->has_all ? limits[good] : limits[good] / 2, ration->taken[good]);
    size_t all = rest_of(limits[good], ration->rations->taken[good]);
    return MIN(own, all);
}

void ration_change(struct ration *ration, enum ration_good good, size_t before, size_t after)
{
    ration->taken[good] += after - before;
    ration->rations->taken[good] += after - before;
}
