/* What the table of resources needs for purposes, subjects and personal streams. */
#pragma once

#include "api/request.h"

/* A stream stays personal while anyone relies on that. */
int personal_check_stream(const struct snapshot *snapshot, const struct document *stream,
                          struct error *err);

json_t *personal_purpose_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                                const struct document *purpose);

/* That of the first stream that the body names, or zero. */
uint64_t personal_subject_owner(const struct snapshot *snapshot, const json_t *body);
/* Its devices must be in its owner's streams. */
int personal_check_tenancies(const struct snapshot *snapshot, const struct document *subject,
                             struct error *err);
int personal_check_subject(struct hub *hub, const struct document *subject, struct error *err);
json_t *personal_subject_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                                const struct document *subject);
