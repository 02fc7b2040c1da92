/* The tokens of a subject's private links. One internal document holds the hashes of all of them;
 * it has its subject's name, and is owned by that. A token has the name in it too. */
#pragma once

#include "access/subject.h"

#define PASS_PREFIX "weir_link."
/* In a link, between the hub's URL and the token. */
#define PASS_URL_MARK "/me#"
#define PASS_TOKEN_SIZE (sizeof PASS_PREFIX + DOCUMENT_NAME_MAX + sizeof "." + 64)
/* One more takes the place of the oldest. */
#define PASS_LINKS_MAX 8

extern const struct kind pass_kind;

/* These two block on the disk. The token cannot be had again. */
int pass_issue(struct catalog *catalog, const struct document *subject, int64_t expiry, int64_t now,
               char token[PASS_TOKEN_SIZE], struct error *err);
int pass_revoke_all(struct catalog *catalog, const struct document *subject, struct error *err);

/* The subject whose link has this token, and its expiry, which may have passed; or NULL. */
const struct document *pass_find(const struct snapshot *snapshot, struct slice token,
                                 int64_t *expiry);
