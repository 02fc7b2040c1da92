/* What the table of resources needs for purposes, subjects and personal streams. */
#pragma once

#include "api/request.h"

/* A stream stays personal while anyone relies on that. */
int personal_check_stream(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err);

json_t *personal_purpose_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                                const struct document *purpose);

int personal_check_subject(struct hub *hub, const struct document *subject, struct error *err);
json_t *personal_subject_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                                const struct document *subject);
