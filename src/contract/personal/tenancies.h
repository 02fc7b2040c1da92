/* Subjects' tenancies, put to the streams that they name. */
#pragma once

#include "access/subject.h"

/* NULL unless the stream exists, and has the subject's owner. */
const struct document *tenancies_stream(const struct snapshot *snapshot,
                                        const struct document *subject,
                                        const struct tenancy *tenancy);
/* Fails unless each has one. */
int tenancies_check(const struct snapshot *snapshot, const struct document *subject,
                    struct error *err);
/* The owner of the first stream that a subject's body names, or zero. */
uint64_t tenancies_owner(const struct snapshot *snapshot, const json_t *body);
