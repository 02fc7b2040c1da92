/* What the table of resources does for notes. */
#pragma once

#include "api/request.h"

/* Gives one with no `at` the time that it had, or else the present. */
bool notes_keep_time(struct hub *hub, const struct document *before, json_t *body);
/* By time, and only those that the parameters `since` and `until` reach. */
int notes_arrange(const struct request *request, const struct document **notes, size_t *count,
                  struct error *err);
