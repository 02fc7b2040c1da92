/* The demo's two hubs, the parties' ways into them, and what it remembers from one run to the next.
 * For the main thread. Every call may block. */
#pragma once

#include "cli/demo/fleet.h"
#include "cli/remote.h"
#include "cli/settings.h"

struct stage;

/* Starts both hubs, and revokes the last run's tokens. The settings' texts must outlast it. */
struct stage *stage_open(const struct settings *settings, struct error *err);
/* It is closed whatever the result. */
int stage_close(struct stage *stage, struct error *err);

const char *stage_directory(const struct stage *stage);
const struct addresses *stage_addresses(const struct stage *stage, enum site site);

/* A party's way into a hub, with a token for this run; admin's for NULL. It is the stage's own, and
 * NULL if the party is gone. `party` must outlast the stage. */
struct remote *stage_remote(struct stage *stage, enum site site, const char *party);
/* A token for a link to the console, which lasts 90 days or until the next run. For free(), or NULL
 * if the party is gone. */
char *stage_issue_guest_token(struct stage *stage, const char *party);

/* Points the link at where the depot is now, unless the user has removed or redirected it. */
int stage_link_depot(struct stage *stage, struct error *err);

/* An object of that name among what is remembered, for the caller to read and change. */
json_t *stage_memory(struct stage *stage, const char *name);
int stage_save(struct stage *stage, struct error *err);
