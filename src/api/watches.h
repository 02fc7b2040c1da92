/* What the table of resources does for watches. */
#pragma once

#include "api/request.h"

int watches_admit(struct request *request, const struct document *watch, struct error *err);
int watches_check(struct hub *hub, const struct document *watch, struct error *err);
void watches_await(struct hub *hub, const struct document *watch);
json_t *watches_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                       const struct document *watch);
/* A computation begins with the readings that come after it, and a watch may have no news for a
 * long time. So each that is an input of the one with this name repeats its report. */
void watches_greet_reader(struct hub *hub, const char *name);
