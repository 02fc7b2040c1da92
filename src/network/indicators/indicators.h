/* The indicators, as replies have them: {"complete", "cut", "hubs", "unreachable", "items"}. Each
 * is made from a network_survey, and this hub's headcount_list. */
#pragma once

#include <jansson.h>

/* In one reply, under all of its items together. */
#define INDICATORS_TOPICS_MAX 50000

typedef json_t *indicators_maker(const json_t *survey, const json_t *list);

/* The first takes NULL for the list. */
indicators_maker indicators_of_topics, indicators_of_publishers, indicators_of_subscribers;
