#include "contract/quality/stint.h"

#include "base/clock.h"
#include "base/memory.h"

struct stint stint_open(const struct grant *grant, int64_t time)
{
    return (struct stint){grant->agreed, time, time, .until = grant->until, .closed_at = NEVER};
}

bool stint_takes(const struct stint *stint, const struct grant *grant)
{
    return stint->closed_at == NEVER && stint->agreed == grant->agreed &&
           stint->oldest >= grant->from && stint->newest < grant->until;
}

void stint_note(struct stint *stint, int64_t arrival, int64_t time)
{
    stint->oldest = MIN(stint->oldest, time);
    stint->newest = MAX(stint->newest, time);
    stint->lag = MAX(stint->lag, arrival - time);
    stint->lead = MAX(stint->lead, time - arrival);
}

/* A clock that has stopped never goes on, for the time between would count as silence. */
bool stint_review(struct stint *stint, const struct grant *grant, int64_t read_at, int64_t now)
{
    if (!grant || (grant->until > stint->until && stint->until <= now))
        return false;
    stint->until = MAX(grant->until, MIN(stint->until, read_at));
    return stint_takes(stint, grant);
}

int64_t stint_clock(const struct stint *stint, int64_t patience, int64_t now)
{
    now = MIN(now, stint->closed_at);
    return now - patience > stint->until ? stint->until + patience : now;
}

/* Empty unless `from` lies before `until`. */
struct times {
    int64_t from, until;
};

/* The own times that the messages of a window can have. */
static struct times of_messages(const struct stint *stint, int64_t from, int64_t until)
{
    return (struct times){MAX(stint->oldest, from - stint->lag),
                          MIN(stint->newest - stint->lead, until) + stint->lead + 1};
}

static struct times of_clock(const struct stint *stint, int64_t from, int64_t until)
{
    return (struct times){MAX(stint->oldest, from - stint->lag),
                          MIN(until, MIN(stint->until, stint->closed_at))};
}

static bool covers(struct grant_list grants, struct times times, uint64_t needs)
{
    while (times.from < times.until) {
        const struct grant *grant = grant_at(grants, times.from);
        if (!grant || (needs & ~grant->agreed))
            return false;
        times.from = grant->until;
    }
    return true;
}

static bool meets(struct grant_list grants, struct times times)
{
    for (size_t i = 0; i < grants.count; i++)
        if (MAX(grants.each[i].from, times.from) < MIN(grants.each[i].until, times.until))
            return true;
    return false;
}

enum clearance stint_clear(const struct stint *stint, struct grant_list grants, uint64_t shown,
                           int64_t from, int64_t until)
{
    uint64_t needs = stint->agreed & shown;
    if (grants.count == 0 || !covers(grants, of_messages(stint, from, until), needs))
        return CLEARED_NOTHING;
    return covers(grants, of_clock(stint, from, until), needs) ? CLEARED_ALL : CLEARED_MESSAGES;
}

bool stint_touches(const struct stint *stint, struct grant_list readings, int64_t from,
                   int64_t until)
{
    return meets(readings, of_messages(stint, from, until)) ||
           meets(readings, of_clock(stint, from, until));
}

#define STORED_TIMES(stint)                                                                 \
    {                                                                                       \
        &(stint)->oldest, &(stint)->newest, &(stint)->lag, &(stint)->lead, &(stint)->until, \
            &(stint)->closed_at                                                             \
    }

void stint_pack(struct buffer *out, const struct stint *stint)
{
    const int64_t *const times[] = STORED_TIMES(stint);
    buffer_append_varint(out, stint->agreed);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        integer_pack(out, *times[i]);
}

void stint_unpack(struct reader *reader, struct stint *stint)
{
    int64_t *const times[] = STORED_TIMES(stint);
    stint->agreed = reader_varint(reader);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] = integer_unpack(reader);
}
