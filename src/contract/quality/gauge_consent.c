/* A gauge under a purpose: its grants, and its slots, which are stints. */
#include "base/clock.h"
#include "base/memory.h"
#include "contract/quality/gauge.h"

/* One person's changes of mind must not use up the slots of all. */
#define STINTS_OF_DEVICE_MAX 1000

struct gauge_device *gauge_add_stint(struct gauge *gauge, struct slice name)
{
    const struct gauge_device *first = map_find(&gauge->by_name, name);
    if (!first)
        return gauge_device(gauge, name);
    size_t slot = gauge->device_count;
    struct gauge_device *device = map_add(&gauge->namesakes, MAP_KEY(slot), sizeof *device);
    gauge_add_slot(gauge, device);
    gauge->stints[slot].first = first->slot;
    gauge->stints[slot].next = gauge->stints[first->slot].next;
    gauge->stints[first->slot].next = slot;
    return device;
}

/* Returns its slot, or GAUGE_SLOT_OF_OTHERS after counting all of the device's in *passed. */
static size_t find_stint(const struct gauge *gauge, struct slice name, const struct grant *grant,
                         size_t *passed)
{
    const struct gauge_device *first = map_find(&gauge->by_name, name);
    size_t slot = first ? first->slot : GAUGE_SLOT_OF_OTHERS;
    for (; slot != GAUGE_SLOT_OF_OTHERS && !stint_takes(&gauge->stints[slot].stint, grant);
         slot = gauge->stints[slot].next)
        ++*passed;
    return slot;
}

/* The part of a grant that is the tenant's at that time. */
static struct grant of_tenant(const struct gauge *gauge, struct slice name, struct grant grant,
                              int64_t time)
{
    const struct grant *tenancy =
        gauge->tenancies ? grant_at(grants_find(gauge->tenancies, name), time) : NULL;
    return tenancy ? (struct grant){MAX(grant.from, tenancy->from),
                                    MIN(grant.until, tenancy->until), grant.agreed}
                   : grant;
}

struct gauge_device *gauge_stint(struct gauge *gauge, struct slice name, const struct grant *grant,
                                 int64_t time, bool has_room)
{
    struct grant own = of_tenant(gauge, name, *grant, time);
    size_t passed = 0;
    size_t slot = find_stint(gauge, name, &own, &passed);
    if (slot != GAUGE_SLOT_OF_OTHERS || !has_room || passed >= STINTS_OF_DEVICE_MAX)
        return gauge->devices[slot];
    struct gauge_device *device = gauge_add_stint(gauge, name);
    gauge->stints[device->slot].stint = stint_open(&own, time);
    return device;
}

/* Two tenancies may have become one, and then only one stint gets the messages. The clock of one
 * that closes stops at the last message that was counted, for later ones may be waiting their turn.
 */
static void review(struct gauge *gauge, size_t slot, int64_t now)
{
    struct stint *stint = &gauge->stints[slot].stint;
    struct slice name = gauge_slot_name(gauge, slot);
    const struct grant *grant = grant_at(grants_find(gauge->grants, name), stint->oldest);
    struct grant own = grant ? of_tenant(gauge, name, *grant, stint->oldest) : (struct grant){0};
    if (!stint_review(stint, grant ? &own : NULL, gauge->read_at, MAX(now, gauge->time)) ||
        find_stint(gauge, name, &own, &(size_t){0}) != slot)
        stint->closed_at = gauge->time;
}

/* Says whether they differ from those that were held. */
static bool replace(struct grants **held, const struct grants *grants)
{
    if (!grants || (*held && grants_identity(*held) == grants_identity(grants)))
        return false;
    grants_release(*held);
    *held = grants_retain(grants);
    return true;
}

void gauge_grant(struct gauge *gauge, const struct grants *grants, const struct grants *tenancies,
                 int64_t now)
{
    bool has_new_tenancies = replace(&gauge->tenancies, tenancies);
    if (!replace(&gauge->grants, grants) && !has_new_tenancies)
        return;
    gauge->is_bound = false;
    for (size_t slot = GAUGE_SLOT_OF_OTHERS + 1; slot < gauge->device_count; slot++) {
        struct stint before = gauge->stints[slot].stint;
        if (before.closed_at == NEVER)
            review(gauge, slot, now);
        gauge->is_saved &= memcmp(&before, &gauge->stints[slot].stint, sizeof before) == 0;
    }
}

const struct grant *gauge_find_grant(const struct grants *grants, const struct batch *messages,
                                     size_t row)
{
    if (!batch_has(messages, READING_DEVICE, row))
        return NULL;
    return grant_at(grants_find(grants, batch_text(messages, READING_DEVICE, row)),
                    gauge_own_time(messages, row));
}
