/* A person, or a household that decides as one, and whose readings are theirs: those of each
 * tenancy's device, by their `ts`. No two subjects have a device at the same time. */
#pragma once

#include "catalog/catalog.h"

#define SUBJECTS_PER_PARTY_MAX 100000
#define SUBJECT_TENANCIES_MAX 256

extern const struct kind subject_kind;

/* It counts only while the stream of that name has the subject's owner. */
struct tenancy {
    char *stream, *device;
    int64_t from, until; /* without `until`; INT64_MIN and NEVER where they are open */
};

struct subject_spec {
    struct tenancy *tenancies;
    size_t count;
};

static inline const struct subject_spec *subject_spec(const struct document *subject)
{
    return subject->spec;
}

/* Fails if it has been deleted since it was found. */
int subject_check_stored(const struct snapshot *snapshot, const struct document *subject,
                         struct error *err);

/* As a document has it. */
json_t *tenancy_describe(const struct tenancy *tenancy);
