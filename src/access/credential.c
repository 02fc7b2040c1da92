#include "access/credential.h"

#include "access/party.h"
#include "access/password.h"
#include "access/scope.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "catalog/keys.h"

#include <openssl/sha.h>
#include <stdio.h>

#define SECRET_BYTES 32
#define USER_PREFIX "user:" /* which no hash starts with */
#define USER_NAME_SIZE (sizeof USER_PREFIX + CREDENTIAL_USERNAME_MAX)

static void free_credential(void *spec)
{
    struct credential_spec *credential = spec;
    free(credential->username);
    free(credential->password);
    free(credential->contract);
    scope_free(credential->scope);
    free(credential);
}

int credential_check_username(struct slice username, struct error *err)
{
    if (username.length == 0 || username.length > CREDENTIAL_USERNAME_MAX)
        return error_set(err, ERROR_INVALID, "a user name must have from 1 to %d bytes",
                         CREDENTIAL_USERNAME_MAX);
    return 0;
}

static int parse_proof(const json_t *body, struct credential_spec *credential, struct error *err)
{
    const char *hash = keys_get_text(body, "password");
    if (json_is_true(keys_get(body, "certificate"))) {
        credential->proof = CREDENTIAL_CERTIFICATE;
    } else if (hash) {
        credential->proof = CREDENTIAL_PASSWORD;
        credential->password = password_parse(slice_of(hash), err);
        return credential->password ? 0 : -1;
    }
    return 0;
}

static int parse_terms(const json_t *body, struct credential_spec *credential, struct error *err)
{
    const char *expires = keys_get_text(body, "expires");
    credential->is_imported = json_is_true(keys_get(body, "imported"));
    credential->expiry = NEVER;
    if (keys_get(body, "contract"))
        credential->contract = memory_copy_text(keys_get_text(body, "contract"));
    if (expires && !timestamp_parse(slice_of(expires), &credential->expiry, &(bool){false}))
        return error_set(err, ERROR_INVALID, "\"expires\" is not a time");
    if (!scope_is_given(body))
        return 0;
    credential->scope = scope_parse(body, err);
    return credential->scope ? 0 : -1;
}

static void *parse_credential(json_t *body, struct error *err)
{
    struct credential_spec *credential = memory_new(1, sizeof *credential);
    credential->username = memory_copy_text(keys_get_text(body, "username"));
    if (credential_check_username(slice_of(credential->username), err) == 0 &&
        parse_proof(body, credential, err) == 0 && parse_terms(body, credential, err) == 0)
        return credential;
    free_credential(credential);
    return NULL;
}

size_t credential_count(const struct snapshot *snapshot, uint64_t party)
{
    const struct shelf *shelf = snapshot_shelf(snapshot, &credential_kind);
    size_t count = 0;
    for (size_t i = 0; i < shelf->count; i++)
        count += shelf->documents[i]->owner == party;
    return count;
}

static int admit_credential(const struct snapshot *snapshot, const struct document *credential,
                            struct error *err)
{
    if (!snapshot_find_id(snapshot, &party_kind, credential->owner))
        return error_set(err, ERROR_NOT_FOUND, "the party has been deleted");
    return 0;
}

static bool can_run_hub(const struct document *credential)
{
    const struct credential_spec *spec = credential_spec(credential);
    return credential->owner == PARTY_ADMIN_ID && spec->proof == CREDENTIAL_TOKEN && !spec->scope &&
           spec->expiry == NEVER;
}

static int allow_deleting_credential(const struct snapshot *snapshot,
                                     const struct document *credential, struct error *err)
{
    if (!can_run_hub(credential))
        return 0;
    const struct shelf *shelf = snapshot_shelf(snapshot, &credential_kind);
    for (size_t i = 0; i < shelf->count; i++)
        if (shelf->documents[i]->id != credential->id && can_run_hub(shelf->documents[i]))
            return 0;
    return error_set(err, ERROR_CONFLICT,
                     "it is admin's last token with no filters and no expiry: make another first");
}

static const struct key credential_keys[] = {
    {"username", KEY_TEXT, true},     {"password", KEY_TEXT, false}, /* its hash */
    {"certificate", KEY_BOOL, false}, {"publish", KEY_LIST, false},  {"subscribe", KEY_LIST, false},
    {"deny", KEY_LIST, false},        {"created", KEY_TEXT, false},  {"expires", KEY_TEXT, false},
    {"imported", KEY_BOOL, false},    {"contract", KEY_TEXT, false}, {0},
};

const struct kind credential_kind = {
    .name = "credential",
    .plural = "credentials",
    .internal = true,
    .keys = credential_keys,
    .parse = parse_credential,
    .free = free_credential,
    .admit = admit_credential,
    .allow_delete = allow_deleting_credential,
};

const char *credential_hash(struct slice token, char hash[CREDENTIAL_HASH_SIZE])
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)token.data, token.length, digest);
    text_write_hex(hash, digest, sizeof digest);
    return hash;
}

void credential_fingerprint(struct slice token, char out[CREDENTIAL_FINGERPRINT_SIZE])
{
    char hash[CREDENTIAL_HASH_SIZE];
    snprintf(out, CREDENTIAL_FINGERPRINT_SIZE, "h%.32s", credential_hash(token, hash));
}

bool credential_has_fingerprint(const struct document *credential, const char *fingerprint)
{
    return strlen(fingerprint) + 1 == CREDENTIAL_FINGERPRINT_SIZE && fingerprint[0] == 'h' &&
           slice_starts_with(slice_of(credential->name), slice_of(fingerprint + 1));
}

struct document *credential_new_token(uint64_t party, json_t *body,
                                      char token[CREDENTIAL_TOKEN_SIZE], struct error *err)
{
    unsigned char secret[SECRET_BYTES];
    random_fill(secret, sizeof secret);
    text_write_hex(stpcpy(token, CREDENTIAL_TOKEN_PREFIX), secret, sizeof secret);
    char hash[CREDENTIAL_HASH_SIZE];
    return document_new(&credential_kind, credential_hash(slice_of(token), hash), party, body, err);
}

struct document *credential_new_user(uint64_t party, json_t *body, struct error *err)
{
    char *name = memory_printf(USER_PREFIX "%s", keys_get_text(body, "username"));
    struct document *credential = document_new(&credential_kind, name, party, body, err);
    free(name);
    return credential;
}

int credential_issue(struct catalog *catalog, const struct document *party,
                     char token[CREDENTIAL_TOKEN_SIZE], struct error *err)
{
    json_t *body = json_pack("{ss}", "username", party->name);
    struct document *credential = credential_new_token(party->id, body, token, err);
    int result = credential ? catalog_put(catalog, credential, err) : -1;
    document_release(credential);
    json_decref(body);
    return result;
}

const struct document *credential_find(const struct snapshot *snapshot, struct slice token)
{
    char hash[CREDENTIAL_HASH_SIZE];
    return snapshot_find(snapshot, &credential_kind, credential_hash(token, hash));
}

static const struct document *find_user(const struct snapshot *snapshot, struct slice username,
                                        enum credential_proof proof)
{
    if (username.length > CREDENTIAL_USERNAME_MAX || slice_contains(username, '\0'))
        return NULL;
    char name[USER_NAME_SIZE];
    snprintf(name, sizeof name, USER_PREFIX "%.*s", SLICE_ARGS(username));
    const struct document *found = snapshot_find(snapshot, &credential_kind, name);
    return found && credential_spec(found)->proof == proof ? found : NULL;
}

const struct document *credential_find_password(const struct snapshot *snapshot,
                                                struct slice username)
{
    return find_user(snapshot, username, CREDENTIAL_PASSWORD);
}

const struct document *credential_find_certificate(const struct snapshot *snapshot,
                                                   struct slice name)
{
    return find_user(snapshot, name, CREDENTIAL_CERTIFICATE);
}

bool credential_password_matches(const struct document *credential, struct slice password)
{
    const struct password *known = credential_spec(credential)->password;
    return known && password_matches(known, password);
}

const char *credential_username(const struct document *credential)
{
    return credential_spec(credential)->username;
}

bool credential_is_narrowed(const struct document *credential)
{
    return credential_spec(credential)->scope != NULL;
}

int64_t credential_expiry(const struct document *credential)
{
    return credential_spec(credential)->expiry;
}

struct document *credential_for_link(uint64_t party, const char *link)
{
    json_t *body = json_pack("{so}", "username", json_sprintf("link/%s", link));
    struct document *credential =
        document_new(&credential_kind, "link", party, body, &(struct error){0});
    json_decref(body);
    ((struct credential_spec *)credential->spec)->proof = CREDENTIAL_LINK;
    return credential;
}
