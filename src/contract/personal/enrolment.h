/* Stores the rows of a register as subjects and consents. */
#pragma once

#include "access/policy/action.h"
#include "catalog/catalog.h"

#define ENROLMENT_WARNINGS_MAX 100

/* Set the first group, and zero the rest. */
struct enrolment {
    const json_t *rows; /* from register_read */
    uint64_t caller;
    int64_t now;
    /* Is asked about each change. Returns the detail of its audit entry, to add to, or fails. */
    json_t *(*admit)(void *context, enum action action, const struct document *subject,
                     struct error *err);
    void *context;

    size_t created, changed;       /* subjects */
    size_t given, withdrawn, kept; /* consents; the last are those that the file may not widen */
    json_t *warnings;              /* the first few, about what was not widened */
    const char *taken; /* the name, in `rows`, of another party's subject that stopped it */
};

/* A catalog_edit, for a struct enrolment. An error names its line. */
int enrolment_make(struct change *change, void *context, struct error *err);
void enrolment_free(struct enrolment *enrolment);
