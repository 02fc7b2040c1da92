/* Links, as the table of resources needs them. */
#pragma once

#include "api/resources.h"

/* Refuses a change that would lose a secret which its writer cannot have meant to drop. */
int links_admit(struct request *request, const struct document *link, struct error *err);
void links_follow(struct hub *hub);
/* Takes the password and the private key out of a reply. */
void links_conceal(struct hub *hub, const struct document *link, json_t *body);
/* Puts them back into a body that lacks them, if they would go where they went before. */
bool links_keep_secrets(struct hub *hub, const struct document *before, json_t *body);
json_t *links_status(struct hub *hub, uint64_t caller, const struct snapshot *snapshot,
                     const struct document *link);
