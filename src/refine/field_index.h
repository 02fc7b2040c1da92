/* Finds a stream's declared fields by path or name, in a time that hardly grows with their number:
 * a message may bring a great many keys that have not been seen before. */
#pragma once

#include "base/slice.h"

struct field;

struct field_key {
    struct slice text; /* which the field owns */
    const struct field *field;
    int rank; /* among the field's sources */
};

/* A zeroed one is empty. Once it is sorted, any thread may search it. */
struct field_index {
    struct field_key *keys;
    size_t count, capacity;
};

void field_index_add(struct field_index *index, const char *text, const struct field *field,
                     int rank);
void field_index_sort(struct field_index *index);
void field_index_free(struct field_index *index);

/* The key of the lowest rank with that text, or NULL. */
const struct field_key *field_index_find(const struct field_index *index, struct slice text);
/* Whether some key starts with `outer`, and goes on with `separator`. */
bool field_index_has_within(const struct field_index *index, struct slice outer, char separator);
