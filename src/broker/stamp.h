/* What a reading of a feed under consent was rendered by: its view's terms, and the one grant that
 * admitted it. So the message outlasts changes to everyone else's consent. Any thread. */
#pragma once

#include "access/view.h"
#include "log/record.h"

enum feed_verdict {
    FEED_CURRENT, /* as is every message that is no feed's */
    FEED_STALE,   /* it would be rendered otherwise now */
    FEED_WITHDRAWN,
};

/* For a reading that the view admits, by its device's real name. Appends nothing if the view is not
 * under consent. */
void stamp_write(struct buffer *out, const struct view *view, struct slice device, int64_t ts);
/* Of a feed's message. It may be empty. */
struct slice stamp_of(const struct log_record *message);
/* For a message that was rendered under a view other than this. */
enum feed_verdict stamp_judge(struct slice stamp, const struct view *view);
/* Whether two views are the same but for their grants, and their messages have stamps. */
bool stamp_outlasts(const struct view *before, const struct view *after);
