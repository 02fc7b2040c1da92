/* What listener.c offers errand.c, and no other file. */
#pragma once

#include "broker/listener.h"

typedef void errand_work(struct broker *broker, void *context);

/* Has the loop's thread do the work, in a turn of its own, and waits for that. */
void listener_run(struct listener *listener, errand_work *work, void *context);
struct log *listener_log(const struct listener *listener);
