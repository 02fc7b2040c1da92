#include "access/credential.h"

#include "access/party.h"
#include "base/memory.h"
#include "base/random.h"
#include "catalog/keys.h"

#include <openssl/sha.h>

#define TOKEN_PREFIX "weir_"
#define SECRET_BYTES 32
#define HASH_SIZE (2 * SHA256_DIGEST_LENGTH + 1)
#define CREDENTIALS_PER_PARTY_MAX 100000

static void *parse_credential(json_t *body, struct error *err)
{
    (void)err;
    return memory_copy_text(keys_get_text(body, "username"));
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
    if (credential_count(snapshot, credential->owner) >= CREDENTIALS_PER_PARTY_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a party has at most %d tokens",
                         CREDENTIALS_PER_PARTY_MAX);
    return 0;
}

const struct kind credential_kind = {
    .name = "credential",
    .plural = "credentials",
    .internal = true,
    .keys = (const struct key[]){{"username", KEY_TEXT, true}, {0}},
    .parse = parse_credential,
    .free = free,
    .admit = admit_credential,
};

static void write_hex(char *text, const unsigned char *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        *text++ = digits[bytes[i] >> 4];
        *text++ = digits[bytes[i] & 15];
    }
    *text = '\0';
}

static const char *hash_token(struct slice token, char hash[HASH_SIZE])
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)token.data, token.length, digest);
    write_hex(hash, digest, sizeof digest);
    return hash;
}

int credential_issue(struct catalog *catalog, const struct document *party,
                     char token[CREDENTIAL_TOKEN_SIZE], struct error *err)
{
    unsigned char secret[SECRET_BYTES];
    random_fill(secret, sizeof secret);
    write_hex(stpcpy(token, TOKEN_PREFIX), secret, sizeof secret);

    char hash[HASH_SIZE];
    json_t *body = json_pack("{ss}", "username", party->name);
    struct document *credential =
        document_new(&credential_kind, hash_token(slice_of(token), hash), party->id, body, err);
    int result = credential ? catalog_put(catalog, credential, err) : -1;
    document_release(credential);
    json_decref(body);
    return result;
}

const struct document *credential_find(const struct snapshot *snapshot, struct slice token)
{
    char hash[HASH_SIZE];
    return snapshot_find(snapshot, &credential_kind, hash_token(token, hash));
}

const char *credential_username(const struct document *credential)
{
    return credential->spec;
}
