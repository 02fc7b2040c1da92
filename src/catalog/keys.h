/* The keys that an object in a document or a request may have, declared once in a table. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A key may allow several. */
enum key_type {
    KEY_TEXT = 1,
    KEY_NUMBER = 2,
    KEY_BOOL = 4,
    KEY_LIST = 8,
    KEY_OBJECT = 16,
};

/* A table of keys ends with a zeroed one. */
struct key {
    const char *name;
    unsigned types;
    bool required;
};

/* Refuses an unknown key, a wrong type, and a missing required key. A null counts as absent. */
int keys_check(json_t *object, const struct key *keys, struct error *err);

/* NULL where the key is absent or null. */
json_t *keys_get(const json_t *object, const char *name);
const char *keys_get_text(const json_t *object, const char *name);

/* Sets *choice to the index of the key's text, in any letter case, among `choices`, which end
 * with NULL. An absent key leaves it alone. */
int keys_get_choice(const json_t *object, const char *name, const char *const *choices, int *choice,
                    struct error *err);

/* A time with no zone is in UTC. An absent key leaves *time alone. */
int keys_get_time(const json_t *object, const char *name, int64_t *time, struct error *err);
/* Whether a list of names has this one. */
bool keys_list_has(const json_t *list, const char *name);

/* A time as documents and replies have it. */
json_t *keys_from_time(int64_t time);
/* Compact JSON, with numbers as short as they were written. For free(). */
char *keys_to_text(const json_t *value);
