/* The topics about which a party may be told figures: its own, without those that policies keep
 * from it. */
#pragma once

#include "catalog/document.h"
#include "mqtt/topic_set.h"

struct asker {
    uint64_t party;
    const char *address; /* NULL if it is not known */
    bool reads_content;  /* then it needs `query` as well as `subscribe` */
    int64_t now;
};

/* The part of a valid filter that is left, to be freed. If a policy took any away, *denier is set
 * to one that did. Rights to $weir/stream/… and $weir/feed/… are not judged, but policies are. */
struct topic_set purview_of(const struct snapshot *snapshot, struct asker asker, const char *filter,
                            const struct document **denier);

/* Takes out of any set what policies deny. Brings *until forward if the clock can change that. */
void purview_apply_policies(const struct snapshot *snapshot, struct asker asker,
                            struct topic_set *topics, int64_t *until);

/* Whether the set could have any of the stream's messages, or of its checked readings. */
bool purview_has_stream(const struct topic_set *topics, const struct document *stream);
/* The third level of $weir/stream/… or $weir/feed/…, for free(). */
char *purview_source_name(const char *filter);
