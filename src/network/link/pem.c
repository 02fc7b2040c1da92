#include "network/link/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

/* Given as the passphrase, so that OpenSSL asks no terminal for one. */
static char no_passphrase[] = "";

static X509 *read_certificate(const char *text)
{
    BIO *source = text ? BIO_new_mem_buf(text, -1) : NULL;
    X509 *certificate = source ? PEM_read_bio_X509(source, NULL, NULL, no_passphrase) : NULL;
    BIO_free(source);
    return certificate;
}

static EVP_PKEY *read_key(const char *text)
{
    BIO *source = text && !strstr(text, "ENCRYPTED") ? BIO_new_mem_buf(text, -1) : NULL;
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase) : NULL;
    BIO_free(source);
    return key;
}

int pem_check(const struct link_spec *spec, struct error *err)
{
    X509 *authority = read_certificate(spec->authorities);
    X509 *certificate = read_certificate(spec->certificate);
    EVP_PKEY *key = read_key(spec->key);
    const char *problem = NULL;
    if (spec->authorities && !authority)
        problem = "\"tls_ca\" must be the text of a PEM certificate, and not a file's name";
    else if (spec->certificate && !certificate)
        problem = "\"tls_cert\" must be the text of a PEM certificate, and not a file's name";
    else if (spec->key && !key)
        problem = "\"tls_key\" must be the text of a PEM private key that has no passphrase";
    else if (!certificate != !key)
        problem = "give both \"tls_cert\" and \"tls_key\", or neither";
    else if (key && X509_check_private_key(certificate, key) != 1)
        problem = "\"tls_key\" is not the key of \"tls_cert\"";
    X509_free(authority);
    X509_free(certificate);
    EVP_PKEY_free(key);
    ERR_clear_error();
    return problem ? error_set(err, ERROR_INVALID, "%s", problem) : 0;
}
