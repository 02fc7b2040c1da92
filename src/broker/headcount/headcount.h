/* Supply and demand among one broker's own clients. Other hubs' links are not among them, and
 * neither are the messages that those bring. The broker's thread only. */
#pragma once

#include "broker/headcount/question.h"

#include <jansson.h>

struct broker;
/* The running answer to one question. */
struct count;

/* For a question that is not question_is_of_readings, which must outlive the count. Clients that
 * are there already count at once. */
struct count *headcount_open(struct broker *broker, const struct question *question);
void headcount_close(struct count *count);
/* Quick, if nothing has changed. Lowers *due to the steady time at which the clock alone could next
 * change the result. */
double headcount_read(struct count *count, int64_t *due);

/* {"supply": {topic: publishers}, "demand": [{"filters": […], "clients": n}], "cut": bool}, where
 * the filters are narrowed to `topics`, and clients with the same ones share an item. "cut" says
 * that some are left out, to keep its text under 256 KB. It has only ordinary topics. */
json_t *headcount_tabulate(struct broker *broker, const struct topic_set *topics);
/* {"publishers": [{"client", "party", "topics": […]}], "subscribers": [{"client", "party",
 * "connected", "filters": […]}], "cut": bool}, of the clients that `caller` may know by name. */
json_t *headcount_list(struct broker *broker, const struct topic_set *topics, uint64_t caller);
