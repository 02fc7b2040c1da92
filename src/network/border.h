/* What may be asked, told and wanted over one link: its filters, and the rights of this end. Topics
 * on the link itself are called as by the hub that accepts it. */
#pragma once

#include "broker/headcount/question.h"
#include "broker/peer/peer.h"
#include "network/passage.h"

#include <jansson.h>

struct border {
    uint64_t party;
    bool is_own;
    struct passages out, in;
    /* As this hub calls them: what it would send, what it would take, and either. */
    struct topic_set sent, taken, either;
    /* Of which the far end may be told counts, and content. Policies and consent have had a say. */
    struct topic_set countable, readable;
    int64_t until; /* the wall time at which a policy's hours may change those; or zero */
};

/* Zeroed, a border lets nothing cross. `out` and `in` are copied. */
struct border border_new(const struct snapshot *snapshot, const struct peer_facts *peer,
                         const struct passages *out, const struct passages *in);
void border_free(struct border *border);

/* As the forest's hooks. */
struct topic_set border_ask(const struct border *border, const struct question *question,
                            bool is_own);
void border_admit(const struct border *border, const struct question *heard, struct question *own);

/* Adds to the set what this hub calls the topics that a filter on the link stands for. */
void border_carry_home(const struct border *border, struct slice filter, struct topic_set *topics);
