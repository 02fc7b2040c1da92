/* What the table of resources does for watches. */
#pragma once

#include "api/request.h"

int watches_admit(struct request *request, const struct document *watch, struct error *err);
int watches_check(struct hub *hub, const struct document *watch, struct error *err);
void watches_await(struct hub *hub, const struct document *watch);
json_t *watches_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                       const struct document *watch);
