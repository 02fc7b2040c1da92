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

static int64_t step(int64_t end, int64_t time, int64_t every)
{
    return MIN(MAX(end, time) + every, time + 2 * every);
}

static void extend(struct stretch *stretch, int64_t time, int64_t every)
{
    if (time > stretch->least) {
        int64_t within_reach = MIN(time, stretch->most);
        stretch->gaps += time - within_reach;
        stretch->threshold += within_reach - stretch->least;
    }
    stretch->least = step(stretch->least, time, every);
    stretch->most = step(stretch->most, time, every);
}

/* Also drops the stretches that every contract has applied. */
static void add_stretch(struct cover *cover, const struct rhythm *rhythm, struct stretch stretch)
{
    size_t kept = 0;
    for (size_t i = 0; i < cover->count; i++)
        if (cover->stretches[i].anchor >= rhythm->anchors[0].time)
            cover->stretches[kept++] = cover->stretches[i];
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
    int64_t every = rhythm->every;
    if (cover->count > 0 && cover->stretches[cover->count - 1].anchor >= anchor)
        extend(&cover->stretches[cover->count - 1], time, every);
    else
        add_stretch(cover, rhythm,
                    (struct stretch){anchor, time, time, 0, time + every, time + 2 * every});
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
        int64_t slack = uptime->end - stretch->threshold;
        uptime->gaps += stretch->gaps + MAX(-slack, 0);
        uptime->end = MIN(stretch->least + MAX(slack, 0), stretch->most);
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
