#include "api/https.h"

#include <pthread.h>

#define CHAIN_MAX 16 /* GnuTLS's own limit */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct certificates *shown;

/* What one handshake needs, in GnuTLS's memory. */
struct identity {
    gnutls_pcert_st *chain;
    unsigned length;
    gnutls_privkey_t key;
};

static void identity_free(struct identity *identity)
{
    for (unsigned i = 0; i < identity->length; i++)
        gnutls_pcert_deinit(&identity->chain[i]);
    gnutls_free(identity->chain);
    gnutls_privkey_deinit(identity->key);
}

static gnutls_datum_t datum_of(const struct certificates *certificates, enum certificates_part part)
{
    struct slice pem = certificates_pem(certificates, part);
    return (gnutls_datum_t){(unsigned char *)pem.data, (unsigned)pem.length};
}

/* Returns one of GnuTLS's codes. */
static int identity_import(struct identity *identity, const struct certificates *certificates)
{
    gnutls_datum_t chain = datum_of(certificates, CERTIFICATES_CHAIN);
    gnutls_datum_t key = datum_of(certificates, CERTIFICATES_PRIVATE_KEY);
    unsigned length = CHAIN_MAX;
    *identity = (struct identity){.chain = gnutls_calloc(length, sizeof *identity->chain)};
    int status = identity->chain ? gnutls_privkey_init(&identity->key) : GNUTLS_E_MEMORY_ERROR;
    if (status >= 0)
        status = gnutls_privkey_import_x509_raw(identity->key, &key, GNUTLS_X509_FMT_PEM, NULL, 0);
    if (status >= 0)
        status = gnutls_pcert_list_import_x509_raw(identity->chain, &length, &chain,
                                                   GNUTLS_X509_FMT_PEM, 0);
    if (status >= 0)
        identity->length = length;
    else
        identity_free(identity);
    return status;
}

static void replace_shown(struct certificates *certificates)
{
    pthread_mutex_lock(&lock);
    certificates_release(shown);
    shown = certificates;
    pthread_mutex_unlock(&lock);
}

int https_show(struct certificates *certificates, struct error *err)
{
    struct identity trial;
    int status = identity_import(&trial, certificates);
    if (status < 0)
        return error_set(err, ERROR_INVALID, "the certificate cannot be used for HTTPS: %s",
                         gnutls_strerror(status));
    identity_free(&trial);
    replace_shown(certificates_retain(certificates));
    return 0;
}

void https_forget(void)
{
    replace_shown(NULL);
}

/* Each session gets a copy of its own, as GnuTLS does not say when it is done with a shared one. */
int https_retrieve(gnutls_session_t session, const struct gnutls_cert_retr_st *request,
                   gnutls_pcert_st **chain, unsigned *length, gnutls_ocsp_data_st **ocsp,
                   unsigned *ocsp_length, gnutls_privkey_t *key, unsigned *flags)
{
    (void)session;
    (void)request;
    pthread_mutex_lock(&lock);
    struct certificates *certificates = certificates_retain(shown);
    pthread_mutex_unlock(&lock);
    struct identity identity;
    int status = identity_import(&identity, certificates);
    certificates_release(certificates);
    if (status < 0)
        return -1;
    *chain = identity.chain;
    *length = identity.length;
    *key = identity.key;
    *ocsp = NULL;
    *ocsp_length = 0;
    *flags = GNUTLS_CERT_RETR_DEINIT_ALL;
    return 0;
}
