/* The streams that are running: each stream document joined to its tables, and found by topic.
 * Any number of threads may look streams up while none changes the set. */
#pragma once

#include "catalog/catalog.h"
#include "mqtt/topic_set.h"
#include "refine/tables.h"

#define STREAMS_AUTOMATIC_NONE "none"

struct streams;

/* Checks a list of filters, separated by commas. */
int streams_check_automatic(const char *automatic, struct error *err);
/* The filters of one that has been checked; none for NULL or STREAMS_AUTOMATIC_NONE. */
struct topic_set streams_list_automatic(const char *automatic);

/* `automatic` says which topics automatic streams take: such a list, STREAMS_AUTOMATIC_NONE, or
 * NULL for all. It must outlive the streams. */
struct streams *streams_new(struct catalog *catalog, struct lake *lake, const char *automatic);
/* A set for a refiner that is given only records which this stream takes. It is never refreshed. */
struct streams *streams_of_one(const struct streams *all, const struct stream *stream);
void streams_free(struct streams *streams);

/* Follows the catalogue, making and dropping tables. Returns 1 if a stream's address or document
 * may have changed, else 0, or -1. Blocks. */
int streams_refresh(struct streams *streams, struct error *err);

struct stream *streams_find(const struct streams *streams, uint64_t id);
/* The one stream that takes a message: the party's declared stream with the most specific topic,
 * else an automatic one. NULL if there is none yet. */
struct stream *streams_match(const struct streams *streams, uint64_t party, struct slice topic);

/* Which of two would take a topic that both match. */
bool streams_prefer(const struct document *stream, const struct document *to);

/* Whether a topic that no stream takes would get an automatic one. */
bool streams_wants_automatic(const struct streams *streams, struct slice topic);
/* Makes the automatic stream for a message that none takes. Streams already found stay valid.
 * ERROR_NOT_FOUND means that the party is gone. Blocks. */
struct stream *streams_add_automatic(struct streams *streams, uint64_t party, struct slice topic,
                                     struct error *err);
