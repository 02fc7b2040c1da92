/* Who listens to which contracts' feeds, and so which shares are worth reading for. */
#pragma once

#include "access/share.h"
#include "base/buffer.h"

/* It holds a reference to each. A zeroed list is empty. */
struct share_list {
    struct document **shares;
    size_t count, capacity;
};

void share_list_add(struct share_list *list, const struct document *share);
void share_list_free(struct share_list *list);

/* Appends what the topics of a share's feed start with, up to the device. It must have a view. */
void readership_write_prefix(struct buffer *out, const struct share *share);
/* Whether a filter can match any topic of a feed. */
bool readership_is_feed_filter(struct slice filter);
/* The one contract whose feed such a filter can match; empty if that is a wildcard. */
struct slice readership_contract_of(struct slice filter);
/* The next moment after `now` at which a share starts or ends, or NEVER. */
int64_t readership_next_change(const struct share *share, int64_t now);

/* A zeroed readership is empty. */
struct readership {
    struct map parties;
};

void readership_add(struct readership *readership, uint64_t party, struct slice filter);
void readership_free(struct readership *readership);

/* Adds the shares, either raw or coarse, that any of them listens to and may read at `now`. Returns
 * when the clock may next change that. */
int64_t readership_select(const struct readership *readership, const struct snapshot *snapshot,
                          int64_t now, bool are_coarse, struct share_list *out);
