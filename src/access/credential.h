/* Credentials: what lets a client act for a party. Each is a document that its party owns.
 *
 * A token is 256 random bits, so one round of SHA-256 is enough to store it by, and that hash names
 * its document. A password or a certificate is found by its user name, so that names the document,
 * and no two of them in a hub share one. */
#pragma once

#include "base/slice.h"
#include "catalog/catalog.h"

#define CREDENTIAL_TOKEN_PREFIX "weir_"
#define CREDENTIAL_TOKEN_SIZE (sizeof CREDENTIAL_TOKEN_PREFIX + 64)
#define CREDENTIAL_FINGERPRINT_SIZE (sizeof "h" + 32)
#define CREDENTIAL_HASH_SIZE 65
#define CREDENTIAL_USERNAME_MAX 1024

extern const struct kind credential_kind;

enum credential_proof {
    CREDENTIAL_TOKEN,
    CREDENTIAL_PASSWORD,
    CREDENTIAL_CERTIFICATE, /* a verified one, whose common name is the user name */
    CREDENTIAL_LINK,        /* none: it is for this hub's end of its own link, and is not stored */
};

struct credential_spec {
    enum credential_proof proof;
    char *username;
    struct password *password; /* NULL for the other proofs */
    struct scope *scope;       /* NULL unless it is narrowed */
    char *contract;            /* the only one that it may read, also over HTTP; or NULL */
    int64_t expiry;
    bool is_imported;
};

static inline const struct credential_spec *credential_spec(const struct document *credential)
{
    return credential->spec;
}

/* From Mosquitto's files. NULL, for an anonymous client, is not. */
static inline bool credential_is_imported(const struct document *credential)
{
    return credential && credential_spec(credential)->is_imported;
}

int credential_check_username(struct slice username, struct error *err);

/* These two make a credential that is not yet stored. The body must have a "username". */

/* Its token cannot be had again. */
struct document *credential_new_token(uint64_t party, json_t *body,
                                      char token[CREDENTIAL_TOKEN_SIZE], struct error *err);
/* For a body with a "password" or a "certificate". */
struct document *credential_new_user(uint64_t party, json_t *body, struct error *err);

/* With all the rights of the link's owner. */
struct document *credential_for_link(uint64_t party, const char *link);

static inline bool credential_is_for_link(const struct document *credential)
{
    return credential && credential_spec(credential)->proof == CREDENTIAL_LINK;
}

/* Stores a new token with all the rights of `party`, however many it has: this is how admin gets
 * back in. Requests go through access/keyring.h instead. Blocks on the disk. */
int credential_issue(struct catalog *catalog, const struct document *party,
                     char token[CREDENTIAL_TOKEN_SIZE], struct error *err);

/* Each returns NULL, or a credential that lives as long as the snapshot. It may have expired. */
const struct document *credential_find(const struct snapshot *snapshot, struct slice token);
const struct document *credential_find_password(const struct snapshot *snapshot,
                                                struct slice username);
const struct document *credential_find_certificate(const struct snapshot *snapshot,
                                                   struct slice name);

/* Slow on purpose. Any thread may call. */
bool credential_password_matches(const struct document *credential, struct slice password);

/* What a token is stored by. Returns `hash`. */
const char *credential_hash(struct slice token, char hash[CREDENTIAL_HASH_SIZE]);
/* Names a token without giving it away: "h", and the start of its hash. */
void credential_fingerprint(struct slice token, char out[CREDENTIAL_FINGERPRINT_SIZE]);
bool credential_has_fingerprint(const struct document *credential, const char *fingerprint);

const char *credential_username(const struct document *credential);
/* Whether it has filters of its own, and so fewer rights than its party. */
bool credential_is_narrowed(const struct document *credential);
/* The wall time from which it is void, or NEVER. */
int64_t credential_expiry(const struct document *credential);
size_t credential_count(const struct snapshot *snapshot, uint64_t party);
