#include "lake/sight/tenure.h"

struct grant_list tenure_find(const struct view *view, struct slice device)
{
    static const struct grant everything = {INT64_MIN, NEVER, UINT64_MAX};
    return view->grants ? grants_find(view->grants, device) : (struct grant_list){&everything, 1};
}

static bool meets(const struct grant *grant, uint64_t needs)
{
    return (needs & ~grant->agreed) == 0;
}

int64_t tenure_first_meeting(struct grant_list grants, uint64_t needs)
{
    for (size_t i = 0; i < grants.count; i++)
        if (meets(&grants.each[i], needs))
            return grants.each[i].from;
    return NEVER;
}

int64_t tenure_meeting_since(struct grant_list grants, uint64_t needs, int64_t time)
{
    const struct grant *grant = grant_at(grants, time);
    if (!grant || !meets(grant, needs))
        return NEVER;
    while (grant > grants.each && grant[-1].until == grant->from && meets(grant - 1, needs))
        grant--;
    return grant->from;
}

void tenure_trim(struct grant_list grants, int64_t *from, int64_t *until)
{
    size_t first = 0;
    size_t last = grants.count - 1;
    while (first < last && grants.each[first].until <= *from)
        first++;
    while (first < last && grants.each[last].from >= *until)
        last--;
    *from = MAX(*from, grants.each[first].from);
    *until = MIN(*until, grants.each[last].until);
}

/* A zone is slow to ask, so these two ask only near an edge. */

static bool ends_by(const struct scene *scene, int64_t start, int64_t time)
{
    if (time >= start + SCENE_BUCKET_MAX)
        return true;
    int64_t end = bucket_start(scene->tier, scene->view->zone, time);
    return end > start && end > scene->limits.rezoned_until;
}

static bool reaches(const struct scene *scene, int64_t start, int64_t time)
{
    return time <= start || (time < start + SCENE_BUCKET_MAX &&
                             bucket_start(scene->tier, scene->view->zone, time) <= start);
}

/* Whether the view shows no sign of where one ends and the next begins. */
static bool goes_on(const struct view *view, const struct grant *grant, const struct grant *next)
{
    for (size_t i = READING_FIRST_FIELD; i < view->schema->count; i++)
        if (meets(grant, tenure_needs(view, i)) != meets(next, tenure_needs(view, i)))
            return false;
    return grant->until == next->from;
}

enum tenure_cover tenure_cover(const struct scene *scene, struct grant_list grants, int64_t start,
                               uint64_t *agreed)
{
    size_t i = 0;
    while (i < grants.count && grants.each[i].until <= start)
        i++;
    if (i == grants.count || !reaches(scene, start, grants.each[i].from))
        return TENURE_NONE;
    if (grants.each[i].from > start)
        return TENURE_PART;
    for (; !ends_by(scene, start, grants.each[i].until); i++)
        if (i + 1 == grants.count || !goes_on(scene->view, &grants.each[i], &grants.each[i + 1]))
            return TENURE_PART;
    *agreed = grants.each[i].agreed;
    return TENURE_WHOLE;
}
