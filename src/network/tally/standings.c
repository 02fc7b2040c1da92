#include "network/tally/standings.h"

#include "base/clock.h"
#include "base/memory.h"

#define DEVICE_OVERHEAD 160

void standings_free(struct standings *standings)
{
    map_clear(&standings->indices);
    free(standings->each);
    *standings = (struct standings){0};
}

struct standing *standings_find(const struct standings *standings, struct slice device)
{
    const size_t *index = map_find(&standings->indices, device);
    return index ? &standings->each[*index] : NULL;
}

struct standing *standings_add(struct standings *standings, struct slice device)
{
    *(size_t *)map_add(&standings->indices, device, sizeof(size_t)) = standings->count;
    ARRAY_PUSH(standings->each, standings->count, standings->capacity,
               ((struct standing){.time = INT64_MIN}));
    standings->bytes += DEVICE_OVERHEAD + device.length;
    return &standings->each[standings->count - 1];
}

bool standings_advance(struct standings *standings, struct standing *standing, int64_t time,
                       log_position position)
{
    if (time < standing->time || (time == standing->time && position < standing->position))
        return false;
    standing->time = time;
    standing->position = position;
    standings->is_added_up = false;
    return true;
}

const struct subtotal *standings_total(struct standings *standings, int64_t since)
{
    if (standings->is_added_up && since >= standings->since && since <= standings->oldest)
        return &standings->total;
    standings->total = (struct subtotal){0};
    standings->since = since;
    standings->oldest = NEVER;
    for (size_t i = 0; i < standings->count; i++) {
        const struct standing *standing = &standings->each[i];
        if (!standing->counts || standing->time < since)
            continue;
        subtotal_add(&standings->total, standing->value);
        standings->oldest = MIN(standings->oldest, standing->time);
    }
    standings->is_added_up = true;
    return &standings->total;
}
