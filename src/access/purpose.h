/* What people are asked to consent to: a text, and what becomes of each field. */
#pragma once

#include "catalog/catalog.h"

#define PURPOSE_OPTIONAL_MAX 63
#define PURPOSE_EDITION_SIZE 33

extern const struct kind purpose_kind;

struct purpose {
    char *text;
    json_t *mandatory, *optional, *anonymised; /* lists of names, sorted */
    /* A hash of all that. A consent is to one edition. */
    char edition[PURPOSE_EDITION_SIZE];
};

/* Whether it names the field at all. */
bool purpose_covers(const struct purpose *purpose, const char *field);
/* The number of an optional field's bit in a grant, or -1. */
int purpose_find_option(const struct purpose *purpose, const char *field);
/* {"name", "text", "mandatory", "optional", "anonymised", "edition"} */
json_t *purpose_describe(const struct document *purpose);

/* A party's readings may go under its own purposes, and under admin's. */
bool purpose_serves(const struct document *purpose, uint64_t party);
/* NULL unless there is one of that name, which may be NULL, and it serves the party. */
const struct document *purpose_find(const struct snapshot *snapshot, const char *name,
                                    uint64_t party);
