#include "remote/store/s3_names.h"

#include "base/memory.h"
#include "base/text.h"

#include <openssl/sha.h>

#define BUCKET_MAX 63
#define HASH_BYTES ((size_t)8)

static bool is_letter_or_digit(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9');
}

int s3_check_bucket(struct slice name, struct error *err)
{
    bool is_valid = name.length >= 3 && name.length <= BUCKET_MAX;
    for (size_t i = 0; is_valid && i < name.length; i++) {
        char byte = name.data[i];
        bool is_inside = i > 0 && i < name.length - 1;
        is_valid = is_letter_or_digit(byte) || (is_inside && (byte == '-' || byte == '.'));
    }
    if (is_valid)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "a bucket's name is 3 to 63 small letters and digits, with \"-\" or \".\" "
                     "between them; the server's address goes in AWS_ENDPOINT_URL");
}

/* Whether hyphens for its underscores are all that it needs. It then never has two in a row. */
static bool is_plain(const char *suffix)
{
    for (const char *at = suffix; *at; at++)
        if (!is_letter_or_digit(*at) && (*at != '_' || at == suffix || !is_letter_or_digit(at[1])))
            return false;
    return *suffix != '\0';
}

/* AWS keeps these endings, and some with two hyphens, for other things than plain buckets. */
static bool is_reserved(const char *name)
{
    const char *ending = strrchr(name, '-');
    return strcmp(ending, "-s3alias") == 0 || strcmp(ending, "-an") == 0;
}

char *s3_name_sibling(const char *bucket, const char *suffix)
{
    char *name = memory_printf("%s-%s", bucket, suffix);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)name, strlen(name), digest);
    for (char *at = name + strlen(bucket); *at; at++)
        if (!is_letter_or_digit(*at))
            *at = '-';
    if (is_plain(suffix) && strlen(name) <= BUCKET_MAX && !is_reserved(name))
        return name;

    char hash[2 * HASH_BYTES + 1];
    text_write_hex(hash, digest, HASH_BYTES);
    size_t kept = MIN(strlen(name), BUCKET_MAX - 2 - 2 * HASH_BYTES);
    while (!is_letter_or_digit(name[kept - 1]))
        kept--;
    char *bent = memory_printf("%.*s--%s", (int)kept, name, hash);
    free(name);
    return bent;
}

void s3_append_bucket_url(struct buffer *out, const char *endpoint, const char *region,
                          const char *bucket)
{
    const char *country = slice_starts_with(slice_of(region), SLICE("cn-")) ? ".cn" : "";
    if (endpoint)
        buffer_printf(out, "%s/%s", endpoint, bucket);
    else if (strchr(bucket, '.')) /* AWS's certificate covers only one level of names */
        buffer_printf(out, "https://s3.%s.amazonaws.com%s/%s", region, country, bucket);
    else
        buffer_printf(out, "https://%s.s3.%s.amazonaws.com%s", bucket, region, country);
}
