#include "contract/quality/cover.h"

#include "base/clock.h"
#include "base/memory.h"

/* How many anchors lie at or before `time`. Nearly always that is all of them. */
static size_t anchors_up_to(const struct rhythm *rhythm, int64_t time)
{
    size_t count = rhythm->anchor_count;
    while (count > 0 && rhythm->anchors[count - 1].time > time)
        count--;
    return count;
}

void rhythm_hold(struct rhythm *rhythm, int64_t anchor)
{
    size_t at = anchors_up_to(rhythm, anchor);
    if (at > 0 && rhythm->anchors[at - 1].time == anchor) {
        rhythm->anchors[at - 1].users++;
        return;
    }
    ARRAY_PUSH(rhythm->anchors, rhythm->anchor_count, rhythm->anchor_capacity, (struct anchor){0});
    struct anchor *place = &rhythm->anchors[at];
    memmove(place + 1, place, (rhythm->anchor_count - 1 - at) * sizeof *place);
    *place = (struct anchor){anchor, 1};
}

void rhythm_release(struct rhythm *rhythm, int64_t anchor)
{
    size_t at = anchors_up_to(rhythm, anchor) - 1;
    struct anchor *place = &rhythm->anchors[at];
    if (--place->users == 0)
        memmove(place, place + 1, (--rhythm->anchor_count - at) * sizeof *place);
}

size_t rhythm_passed(const struct rhythm *rhythm, int64_t now)
{
    return anchors_up_to(rhythm, now - rhythm->patience);
}

int64_t rhythm_first_to_weigh(const struct rhythm *rhythm, int64_t now)
{
    int64_t first = NEVER;
    size_t later_users = 0;
    for (size_t i = rhythm_passed(rhythm, now); i-- > 0;) {
        if (rhythm->anchors[i].users <= later_users)
            first = rhythm->anchors[i].time;
        later_users += rhythm->anchors[i].users;
    }
    return first;
}

static int64_t end_after(const struct stretch *stretch, int64_t end)
{
    return MIN(stretch->least + MAX(end - stretch->threshold, 0), stretch->most);
}

/* Makes it the same as itself and then `next`. */
static void extend(struct stretch *stretch, const struct stretch *next)
{
    if (next->threshold > stretch->least) {
        int64_t within_reach = MIN(next->threshold, stretch->most);
        stretch->gaps += next->threshold - within_reach;
        stretch->threshold += within_reach - stretch->least;
    }
    stretch->gaps += next->gaps;
    stretch->least = end_after(next, stretch->least);
    stretch->most = end_after(next, stretch->most);
}

/* Also drops the stretches that every contract has applied, and joins any that no anchor parts. */
static void add_stretch(struct cover *cover, const struct rhythm *rhythm, struct stretch stretch)
{
    size_t kept = 0;
    for (size_t i = 0, anchors = 0; i < cover->count; i++) {
        const struct stretch *each = &cover->stretches[i];
        size_t before = anchors;
        while (anchors < rhythm->anchor_count && rhythm->anchors[anchors].time <= each->anchor)
            anchors++;
        if (anchors > before)
            cover->stretches[kept++] = *each;
        else if (kept > 0)
            extend(&cover->stretches[kept - 1], each);
    }
    cover->count = kept + 1;
    cover->stretches = memory_resize(cover->stretches, cover->count, sizeof stretch);
    cover->stretches[kept] = stretch;
}

void cover_note(struct cover *cover, const struct rhythm *rhythm, int64_t arrival, int64_t own_time)
{
    int64_t time = rhythm->patience ? MIN(own_time, arrival) : arrival;
    if (time < arrival - rhythm->patience)
        return;
    time = cover->newest = MAX(time, cover->newest);
    size_t anchors = anchors_up_to(rhythm, time);
    if (anchors == 0)
        return;
    int64_t anchor = rhythm->anchors[anchors - 1].time;
    struct stretch own = {anchor, time, time, 0, time + rhythm->every, time + 2 * rhythm->every};
    if (cover->count > 0 && cover->stretches[cover->count - 1].anchor >= anchor)
        extend(&cover->stretches[cover->count - 1], &own);
    else
        add_stretch(cover, rhythm, own);
}

void cover_pack(struct buffer *out, const struct cover *cover)
{
    integer_pack(out, cover->newest);
    buffer_append_sized(out, (struct slice){(const char *)cover->stretches,
                                            cover->count * sizeof *cover->stretches});
}

void cover_unpack(struct reader *reader, struct cover *cover)
{
    cover->newest = integer_unpack(reader);
    struct slice bytes = reader_sized(reader);
    cover->count = bytes.length / sizeof *cover->stretches;
    cover->stretches = memory_resize(cover->stretches, cover->count + 1, sizeof *cover->stretches);
    memcpy(cover->stretches, bytes.data, cover->count * sizeof *cover->stretches);
}

void uptime_apply(struct uptime *uptime, const struct cover *cover, int64_t from, int64_t until)
{
    for (size_t i = 0; i < cover->count; i++) {
        const struct stretch *stretch = &cover->stretches[i];
        if (stretch->anchor < from || stretch->anchor >= until)
            continue;
        if (!uptime->origin)
            uptime->origin = uptime->end = stretch->first;
        uptime->gaps += stretch->gaps + MAX(stretch->threshold - uptime->end, 0);
        uptime->end = end_after(stretch, uptime->end);
    }
}

struct sum uptime_read(struct uptime uptime, const struct cover *cover, const struct rhythm *rhythm,
                       int64_t anchor, int64_t now)
{
    uptime_apply(&uptime, cover, anchor, NEVER);
    /* No reading that is yet to come can change what lies before this. */
    int64_t known = MAX(cover->newest, now - rhythm->patience);
    if (!uptime.origin || known < uptime.origin)
        return (struct sum){0};
    return (struct sum){uptime.gaps + MAX(known - uptime.end, 0), known - uptime.origin};
}
