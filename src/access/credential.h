/* Credentials. A token is 256 random bits, so one round of SHA-256 is enough to store it by: a
 * credential is a document that is named by that hash and owned by its party. */
#pragma once

#include "base/slice.h"
#include "catalog/catalog.h"

#define CREDENTIAL_TOKEN_SIZE (sizeof "weir_" + 64)

extern const struct kind credential_kind;

/* Stores a new credential for `party`. Its token cannot be had again. Blocks on the disk. */
int credential_issue(struct catalog *catalog, const struct document *party,
                     char token[CREDENTIAL_TOKEN_SIZE], struct error *err);

/* The credential that has this token, or NULL. It lives as long as the snapshot. */
const struct document *credential_find(const struct snapshot *snapshot, struct slice token);
const char *credential_username(const struct document *credential);
size_t credential_count(const struct snapshot *snapshot, uint64_t party);
