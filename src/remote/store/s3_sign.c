#include "remote/store/s3_sign.h"

#include "base/clock.h"
#include "base/text.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define HEX_SIZE (2 * SHA256_DIGEST_LENGTH + 1)

static int compare_headers(const void *a, const void *b)
{
    return strcmp(((const struct header *)a)->name, ((const struct header *)b)->name);
}

static void hash_request(const struct s3_signable *request, const struct headers *headers,
                         const char *names, char hex[HEX_SIZE])
{
    struct buffer text = {0};
    buffer_printf(&text, "%s\n%s\n%s\n", request->method, request->path, request->query);
    for (size_t i = 0; i < headers->count; i++)
        buffer_printf(&text, "%s:%s\n", headers->items[i].name, headers->items[i].value);
    buffer_printf(&text, "\n%s\n%s", names, request->content_sha256);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)text.data, text.length, digest);
    text_write_hex(hex, digest, sizeof digest);
    buffer_free(&text);
}

/* Replaces the key with what it makes of the text. */
static void advance_key(struct buffer *key, struct slice text)
{
    unsigned char next[SHA256_DIGEST_LENGTH];
    HMAC(EVP_sha256(), key->data, (int)key->length, (const unsigned char *)text.data, text.length,
         next, NULL);
    key->length = 0;
    buffer_append(key, next, sizeof next);
}

static void write_signature(const char *secret, struct slice scope, const char *text,
                            char hex[HEX_SIZE])
{
    struct buffer key = {0};
    buffer_printf(&key, "AWS4%s", secret);
    for (struct slice part; slice_split(&scope, '/', &part);)
        advance_key(&key, part);
    advance_key(&key, slice_of(text));
    text_write_hex(hex, (const unsigned char *)key.data, key.length);
    buffer_free(&key);
}

void s3_sign(const struct s3_credential *credential, const struct s3_signable *request,
             struct headers *headers)
{
    char now[32];
    time_t seconds = request->time / SECOND;
    strftime(now, sizeof now, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &(struct tm){0}));
    headers_add(headers, "x-amz-date", now);
    headers_add(headers, "x-amz-content-sha256", request->content_sha256);
    if (credential->token)
        headers_add(headers, "x-amz-security-token", credential->token);
    qsort(headers->items, headers->count, sizeof *headers->items, compare_headers);
    struct buffer names = {0};
    for (size_t i = 0; i < headers->count; i++)
        buffer_printf(&names, "%s%s", i > 0 ? ";" : "", headers->items[i].name);

    char hex[HEX_SIZE];
    hash_request(request, headers, buffer_text(&names), hex);
    char *scope = memory_printf("%.8s/%s/s3/aws4_request", now, credential->region);
    char *text = memory_printf(ALGORITHM "\n%s\n%s\n%s", now, scope, hex);
    write_signature(credential->secret, slice_of(scope), text, hex);
    char *value = memory_printf(ALGORITHM " Credential=%s/%s,SignedHeaders=%s,Signature=%s",
                                credential->id, scope, buffer_text(&names), hex);
    headers_add(headers, "authorization", value);
    free(value);
    free(text);
    free(scope);
    buffer_free(&names);
}
