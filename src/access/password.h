/* Salted hashes of passwords, in the two forms that Mosquitto writes. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Anyone who knows a user name can make the hub spend this many. */
#define PASSWORD_ITERATIONS_MAX 250000

struct password;

/* Reads "$7$ITERATIONS$SALT$HASH" or "$6$SALT$HASH". An error never quotes the text, which may be a
 * password itself. For free(). */
struct password *password_parse(struct slice text, struct error *err);

/* Slow on purpose. Any thread may call. */
bool password_matches(const struct password *password, struct slice attempt);
