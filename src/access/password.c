#include "access/password.h"

#include "base/memory.h"
#include "base/quantity.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#define DECODED_MAX 96 /* Mosquitto's salts have 12 or 64 bytes */

struct decoded {
    unsigned char bytes[DECODED_MAX];
    size_t length;
};

struct password {
    int iterations; /* of PBKDF2; zero for a single SHA-512 */
    struct decoded salt, hash;
};

static bool decode_base64(struct slice text, struct decoded *out)
{
    if (text.length == 0 || text.length % 4 != 0 || text.length / 4 * 3 > DECODED_MAX)
        return false;
    int length = EVP_DecodeBlock(out->bytes, (const unsigned char *)text.data, (int)text.length);
    /* OpenSSL counts the padding as bytes. */
    length -= (text.data[text.length - 1] == '=') + (text.data[text.length - 2] == '=');
    out->length = (size_t)MAX(length, 0);
    return length > 0;
}

static int take_iterations(struct slice *rest, struct password *password, struct error *err)
{
    struct slice field = SLICE("");
    slice_split(rest, '$', &field);
    char *text = slice_copy(field);
    int64_t count = 0;
    int result = quantity_parse_count(text, &count, err);
    free(text);
    if (result < 0 || count < 1 || count > PASSWORD_ITERATIONS_MAX)
        return error_set(err, ERROR_INVALID, "the hash must have from 1 to %d iterations",
                         PASSWORD_ITERATIONS_MAX);
    password->iterations = (int)count;
    return 0;
}

static int parse(struct slice text, struct password *password, struct error *err)
{
    bool is_iterated = slice_starts_with(text, SLICE("$7$"));
    if (!slice_starts_with(text, SLICE("$")))
        return error_set(err, ERROR_INVALID,
                         "the password is plain text: hash the file with mosquitto_passwd -U");
    if (!is_iterated && !slice_starts_with(text, SLICE("$6$")))
        return error_set(err, ERROR_INVALID, "the hash is of a kind other than $7$ and $6$");
    struct slice rest = slice_after(text, strlen("$7$"));
    if (is_iterated && take_iterations(&rest, password, err) < 0)
        return -1;
    struct slice salt;
    if (!slice_split(&rest, '$', &salt) || !decode_base64(salt, &password->salt) ||
        !decode_base64(rest, &password->hash) || password->hash.length != SHA512_DIGEST_LENGTH)
        return error_set(err, ERROR_INVALID,
                         "the hash is damaged, or was not written by mosquitto_passwd");
    return 0;
}

struct password *password_parse(struct slice text, struct error *err)
{
    struct password *password = memory_new(1, sizeof *password);
    if (parse(text, password, err) == 0)
        return password;
    free(password);
    return NULL;
}

static bool hash_once(const struct password *password, struct slice attempt, unsigned char *hash)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = context && EVP_DigestInit(context, EVP_sha512()) &&
                EVP_DigestUpdate(context, attempt.data, attempt.length) &&
                EVP_DigestUpdate(context, password->salt.bytes, password->salt.length) &&
                EVP_DigestFinal(context, hash, NULL);
    EVP_MD_CTX_free(context);
    return done;
}

static bool hash_often(const struct password *password, struct slice attempt, unsigned char *hash)
{
    return PKCS5_PBKDF2_HMAC(attempt.data, (int)attempt.length, password->salt.bytes,
                             (int)password->salt.length, password->iterations, EVP_sha512(),
                             SHA512_DIGEST_LENGTH, hash);
}

bool password_matches(const struct password *password, struct slice attempt)
{
    unsigned char hash[SHA512_DIGEST_LENGTH];
    bool done = password->iterations > 0 ? hash_often(password, attempt, hash)
                                         : hash_once(password, attempt, hash);
    return done && CRYPTO_memcmp(hash, password->hash.bytes, sizeof hash) == 0;
}
