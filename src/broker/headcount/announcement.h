/* {"topic": T, "sample": …}, by which a client says that it will publish there. */
#pragma once

#include "base/buffer.h"

struct client;

/* Whether it is an object that has a topic, and neither a stream nor an offer. */
bool announcement_is(struct slice request);
/* For a request that is one. Sets *topic, and has the client counted if it may publish there. */
int announcement_take(struct client *client, struct slice request, struct buffer *topic,
                      struct error *err);
