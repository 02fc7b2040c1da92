/* What the two files say of each user, as a credential that is not yet stored. */
#pragma once

#include "access/mosquitto.h"
#include "base/map.h"

struct mosquitto_user {
    struct slice name, hash;        /* the hash is empty unless it is sound */
    size_t password_line, acl_line; /* where each file names it; zero if it does not */
    json_t *filters[SCOPE_LISTS];   /* from its own topic lines; NULL where there are none */
    struct document *credential;    /* NULL if it cannot be carried over */
};

/* Fills `users`, a map from user names, which must be freed even if this fails. */
int mosquitto_users_read(const struct mosquitto_import *import, struct map *users,
                         struct mosquitto_report *report, struct error *err);
void mosquitto_users_free(struct map *users);

void mosquitto_note(struct mosquitto_report *report, const struct mosquitto_file *file, size_t line,
                    const char *format, ...) PRINTF_LIKE(4);
/* "the user NAME", and then `words`, at the line that names it. */
void mosquitto_user_note(const struct mosquitto_import *import, const struct mosquitto_user *user,
                         struct mosquitto_report *report, const char *words);
