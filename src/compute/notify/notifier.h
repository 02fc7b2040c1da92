/* Posts each rule's alerts to its webhooks. Any thread may call. */
#pragma once

#include "catalog/catalog.h"
#include "refine/refinery.h"

#define NOTIFIER_URLS_MAX 4 /* of one rule */

struct notifier;

/* Whether each URL of a computation's `notify` is one that its owner may reach. */
int notifier_check(const struct snapshot *snapshot, const struct document *document,
                   struct error *err);

struct notifier *notifier_new(struct catalog *catalog, struct lake *lake);
/* Is told, on the refinery's thread, of each stretch of the log that has reached the tables. */
refinery_stored notifier_hear;
void notifier_start(struct notifier *notifier, struct refinery *refinery);
/* Each may be given NULL. The second comes once the refinery has stopped. */
void notifier_stop(struct notifier *notifier);
void notifier_free(struct notifier *notifier);

/* As engine_follow, before which it comes. */
void notifier_follow(struct notifier *notifier);
/* Adds to a rule's status how each of its webhooks fares. */
void notifier_add_status(struct notifier *notifier, const struct document *document,
                         json_t *status);
