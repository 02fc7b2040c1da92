/* What the two files of weir tail offer each other. */
#pragma once

#include "cli/remote.h"

/* tail.c */

/* Prints at most *left of a query's rows, and counts that down. Pauses if there are none. */
int tail_poll(struct remote *remote, const char *sql, int64_t *left,
              void (*note)(void *context, struct slice line), void *context, struct error *err);

/* tail_contract.c */

/* Sets *table, for free(), to the finest that the caller has under a valid name; or to NULL. */
int tail_find_table(struct remote *remote, const char *name, char **table, struct error *err);
/* Prints the `last` rows and then each new one, `count` in all. */
int tail_follow_table(struct remote *remote, const char *table, int64_t last, int64_t count,
                      struct error *err);
