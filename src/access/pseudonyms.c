#include "access/pseudonyms.h"

#include "access/view.h"
#include "base/text.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

/* With a sound key, OpenSSL fails only for want of memory. */
static EVP_MAC_CTX *open_mac(const char *key)
{
    char digest[] = OSSL_DIGEST_NAME_SHA2_256;
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0), OSSL_PARAM_END};
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
    EVP_MAC_CTX *mac = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    if (!mac || !EVP_MAC_init(mac, (const unsigned char *)key, strlen(key), parameters))
        abort();
    return mac;
}

static char *add(struct pseudonyms *pseudonyms, struct slice value)
{
    if (!pseudonyms->mac)
        pseudonyms->mac = open_mac(pseudonyms->key);
    unsigned char digest[EVP_MAX_MD_SIZE];
    size_t length = 0;
    if (!EVP_MAC_init(pseudonyms->mac, NULL, 0, NULL) ||
        !EVP_MAC_update(pseudonyms->mac, (const unsigned char *)value.data, value.length) ||
        !EVP_MAC_final(pseudonyms->mac, digest, &length, sizeof digest))
        abort();
    if (map_count(&pseudonyms->kept) >= pseudonyms->kept_max)
        map_clear(&pseudonyms->kept);
    char *pseudonym = map_add(&pseudonyms->kept, value, VIEW_PSEUDONYM_SIZE + 1);
    text_write_hex(pseudonym, digest, VIEW_PSEUDONYM_SIZE / 2);
    return pseudonym;
}

/* One file after another asks for the same devices in the same order. */
static const char *find(const struct pseudonyms *pseudonyms, struct slice value)
{
    const char *next = pseudonyms->last ? map_next(pseudonyms->last) : NULL;
    return next && slice_equal(map_key(next), value) ? next : map_find(&pseudonyms->kept, value);
}

struct slice pseudonyms_get(struct pseudonyms *pseudonyms, struct slice value)
{
    const char *pseudonym = find(pseudonyms, value);
    pseudonyms->last = pseudonym ? pseudonym : add(pseudonyms, value);
    return (struct slice){pseudonyms->last, VIEW_PSEUDONYM_SIZE};
}

void pseudonyms_free(struct pseudonyms *pseudonyms)
{
    map_clear(&pseudonyms->kept);
    EVP_MAC_CTX_free(pseudonyms->mac);
    *pseudonyms = (struct pseudonyms){0};
}
