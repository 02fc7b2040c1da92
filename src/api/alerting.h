/* The thread that hands policies' alerts to the courier, which stores them. */
#pragma once

#include "api/hub.h"

struct alerting;

struct alerting *alerting_start(struct hub *hub);
/* Hands over all that is left. Before the listener stops. */
void alerting_stop(struct alerting *alerting);

/* NULL until the hub has a listener. */
struct alerts *alerting_queue(const struct hub *hub);
