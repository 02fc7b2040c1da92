/* Which streams a question reaches, and which of their devices. */
#pragma once

#include "access/view.h"
#include "broker/headcount/question.h"
#include "catalog/document.h"

/* One stream, by one way. Its documents are the snapshot's. */
struct catchment {
    const struct document *stream;
    const struct document *share; /* NULL unless it is reached through a feed, as is `view` */
    const struct view *view;
    bool is_ordinary; /* it is reached by its own topic, and not by one of the hub's */
    bool is_whole;    /* the question has every topic of it */
};

typedef void catchment_visit(void *context, const struct catchment *catchment);

/* Those that the question's party may see at the moment `now`. */
void catchment_each(const struct snapshot *snapshot, const struct question *question, int64_t now,
                    catchment_visit *visit, void *context);
/* When the clock alone can next change those, for any question; or NEVER. */
int64_t catchment_next_change(const struct snapshot *snapshot, int64_t now);

/* Whether `topics` has every topic on which this device's readings can be. The name is the shown
 * one. */
bool catchment_has(const struct catchment *catchment, const struct topic_set *topics,
                   struct slice device, struct buffer *scratch);
/* False if `topics` tells messages apart by a level that the stream's readings do not keep. */
bool catchment_may_have_any(const struct catchment *catchment, const struct topic_set *topics);
