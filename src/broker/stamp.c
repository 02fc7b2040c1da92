#include "broker/stamp.h"

/* The device's name follows. */
struct stamp {
    uint64_t terms;
    int64_t ts;
    uint64_t agreed;
};

/* The identity that the view had before view_grant. */
static uint64_t terms_of(const struct view *view)
{
    return view->identity ^ grants_identity(view->grants);
}

void stamp_write(struct buffer *out, const struct view *view, struct slice device, int64_t ts)
{
    const struct grant *grant =
        view->grants ? grant_at(grants_find(view->grants, device), ts) : NULL;
    if (!grant)
        return;
    struct stamp stamp = {terms_of(view), ts, grant->agreed};
    buffer_append(out, &stamp, sizeof stamp);
    buffer_append_slice(out, device);
}

struct slice stamp_of(const struct log_record *message)
{
    return slice_after(message->client, strlen(message->client.data) + 1);
}

enum feed_verdict stamp_judge(struct slice stamp, const struct view *view)
{
    struct stamp then;
    if (stamp.length < sizeof then || !view->grants)
        return FEED_STALE;
    memcpy(&then, stamp.data, sizeof then);
    if (then.terms != terms_of(view))
        return FEED_STALE;
    const struct grant *grant =
        grant_at(grants_find(view->grants, slice_after(stamp, sizeof then)), then.ts);
    return !grant ? FEED_WITHDRAWN : then.agreed & ~grant->agreed ? FEED_STALE : FEED_CURRENT;
}

bool stamp_outlasts(const struct view *before, const struct view *after)
{
    return before->grants && after->grants && after->resolution == TIER_RAW &&
           terms_of(before) == terms_of(after);
}
