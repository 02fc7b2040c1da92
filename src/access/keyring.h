/* A party's credentials as a set: what may join it, how large it may grow, and taking one out.
 * Whatever takes the catalogue blocks on the disk. */
#pragma once

#include "access/credential.h"
#include "access/rights.h"
#include "base/memory.h"
#include "catalog/keys.h"

#define KEYRING_CREDENTIALS_MAX 100000
#define KEYRING_BYTES_MAX (64 * MIB) /* of their bodies */

/* The terms on which a credential may be asked for. */
extern const struct key keyring_terms[];

/* Reads "expires": a duration, or a time that has yet to come. */
int keyring_read_expiry(const char *text, int64_t now, int64_t *expiry, struct error *err);

struct keyring_request {
    struct grantor grantor;
    const struct document *party;
    json_t *terms; /* has passed the check of its keys */
    int64_t now;
};

/* Stores a new credential, and returns it, to be released. `token` is "" for a certificate. */
struct document *keyring_add(struct catalog *catalog, const struct keyring_request *request,
                             char token[CREDENTIAL_TOKEN_SIZE], struct error *err);
int keyring_revoke(struct catalog *catalog, const struct document *credential, struct error *err);

/* Ends a change that has added credentials. A party that is past its bounds loses those that have
 * expired, and if that is not enough the change fails. */
int keyring_fit(struct change *change, uint64_t party, int64_t now, struct error *err);
/* Sets the error for a party that would be past them. */
int keyring_refuse_size(struct error *err);
