/* Topic names and filters (MQTT 5.0 section 4.7). */
#pragma once

#include "base/buffer.h"

#define TOPIC_MAX_BYTES 4096
#define TOPIC_MAX_LEVELS 64

/* Each returns why the text is not valid, or NULL if it is. */
const char *topic_name_problem(struct slice topic);
const char *topic_filter_problem(struct slice filter);

/* The same, where the broker's own topics are not allowed either. */
const char *topic_ordinary_name_problem(struct slice topic);
const char *topic_ordinary_filter_problem(struct slice filter);

/* The rest take valid names and filters. */

size_t topic_levels(struct slice text);
bool topic_matches(struct slice filter, struct slice topic);
/* Whether `outer` matches every topic that `inner` does. */
bool topic_filter_covers(struct slice outer, struct slice inner);
/* Whether any topic matches both. */
bool topic_filters_overlap(struct slice a, struct slice b);
/* Sets *out to the filter of the topics that match both, if there are any. */
bool topic_filters_intersect(struct slice a, struct slice b, struct buffer *out);
/* Positive if `a` is the more specific: at the first level where they differ in kind, a word
 * beats +, which beats #. */
int topic_compare_specificity(struct slice a, struct slice b);

/* Whether its first level is one that the hub gives a meaning to, such as $SYS. */
bool topic_is_reserved(struct slice topic);

/* Wildcards at the first level pass by any topic that begins with $. */
static inline bool topic_is_hidden(struct slice topic)
{
    return topic.length > 0 && topic.data[0] == '$';
}
