/* Stores the rows of a register as subjects and consents. */
#pragma once

#include "catalog/catalog.h"

#define ENROLMENT_WARNINGS_MAX 100

/* Set the first group, and zero the rest. */
struct enrolment {
    const json_t *rows; /* from register_read */
    uint64_t caller;
    int64_t now;

    size_t created, changed;       /* subjects */
    size_t given, withdrawn, kept; /* consents; the last are those that the file may not widen */
    json_t *warnings;              /* the first few, about those */
    /* Each change, as {"subject", "owner": id, "what": "subject", "consent" or "withdraw"}, and for
     * the last two "purpose" and perhaps "fields". */
    json_t *changes;
};

/* A catalog_edit, for a struct enrolment. An error names its line. */
int enrolment_make(struct change *change, void *context, struct error *err);
void enrolment_free(struct enrolment *enrolment);
