#include "broker/transport/certificates.h"

#include "base/fs.h"
#include "base/memory.h"
#include "base/text.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#define FILE_BYTES_MAX MIB

struct certificates {
    atomic_int references;
    SSL_CTX *context;
    BIO *pem[CERTIFICATES_PARTS];
};

typedef STACK_OF(X509) certificate_list;

static int refuse(const char *path, const char *problem, struct error *err)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return error_set(err, ERROR_INVALID, "%s: %s (%s)", path, problem,
                     reason ? reason : "no reason given");
}

/* What this returns wipes itself when it is freed. */
static BIO *read_file(const char *path, struct error *err)
{
    struct buffer file = {0};
    BIO *pem = NULL;
    if (fs_read_file(fs_system(), path, FILE_BYTES_MAX, &file, err) == 0) {
        struct slice text = text_without_byte_order_mark(buffer_slice(&file));
        pem = BIO_new(BIO_s_secmem());
        BIO_set_mem_eof_return(pem, 0);
        BIO_write(pem, text.data, (int)text.length);
    }
    OPENSSL_cleanse(file.data, file.length);
    buffer_free(&file);
    ERR_clear_error();
    return pem;
}

/* Left to itself, OpenSSL would ask at the terminal. */
static int give_no_passphrase(char *passphrase, int size, int is_writing, void *was_asked)
{
    (void)passphrase;
    (void)size;
    (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

static certificate_list *read_certificates(const char *path, struct error *err)
{
    BIO *pem = read_file(path, err);
    if (!pem)
        return NULL;
    certificate_list *list = sk_X509_new_null();
    for (X509 *each; (each = PEM_read_bio_X509(pem, NULL, give_no_passphrase, &(bool){0}));)
        sk_X509_push(list, each);
    BIO_free(pem);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        refuse(path, "a certificate in it is damaged", err);
    else if (sk_X509_num(list) == 0)
        error_format(err, ERROR_INVALID,
                     "%s: it holds no certificate in PEM (\"-----BEGIN CERTIFICATE-----\")", path);
    else
        return list;
    sk_X509_pop_free(list, X509_free);
    return NULL;
}

static EVP_PKEY *read_key(const char *path, struct error *err)
{
    BIO *pem = read_file(path, err);
    if (!pem)
        return NULL;
    bool is_encrypted = false;
    EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, give_no_passphrase, &is_encrypted);
    BIO_free(pem);
    if (!key)
        error_format(err, ERROR_INVALID, "%s: %s", path,
                     is_encrypted ? "the key has a passphrase: remove that with \"openssl pkey\""
                                  : "it holds no whole private key in PEM");
    return key;
}

static int use_chain(struct certificates *certificates, const char *path, struct error *err)
{
    certificate_list *chain = read_certificates(path, err);
    if (!chain)
        return -1;
    ERR_clear_error();
    bool is_usable = SSL_CTX_use_certificate(certificates->context, sk_X509_value(chain, 0));
    for (int i = 0; is_usable && i < sk_X509_num(chain); i++) {
        X509 *each = sk_X509_value(chain, i);
        is_usable = PEM_write_bio_X509(certificates->pem[CERTIFICATES_CHAIN], each) &&
                    (i == 0 || SSL_CTX_add1_chain_cert(certificates->context, each));
    }
    sk_X509_pop_free(chain, X509_free);
    return is_usable ? 0 : refuse(path, "the certificate cannot be used", err);
}

static int use_key(struct certificates *certificates, const struct certificate_files *files,
                   struct error *err)
{
    EVP_PKEY *key = read_key(files->key, err);
    if (!key)
        return -1;
    int result = 0;
    BIO **pem = certificates->pem;
    ERR_clear_error();
    if (!X509_check_private_key(SSL_CTX_get0_certificate(certificates->context), key))
        result = error_set(err, ERROR_INVALID, "%s is not the key of the first certificate in %s",
                           files->key, files->chain);
    else if (!SSL_CTX_use_PrivateKey(certificates->context, key) ||
             !PEM_write_bio_PUBKEY(pem[CERTIFICATES_PUBLIC_KEY], key) ||
             !PEM_write_bio_PrivateKey(pem[CERTIFICATES_PRIVATE_KEY], key, NULL, NULL, 0, NULL,
                                       NULL))
        result = refuse(files->key, "the key cannot be used", err);
    EVP_PKEY_free(key);
    return result;
}

static int verify_clients(SSL_CTX *context, const struct certificate_files *files,
                          struct error *err)
{
    certificate_list *authorities = read_certificates(files->client_authorities, err);
    if (!authorities)
        return -1;
    ERR_clear_error();
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    bool is_usable = true;
    for (int i = 0; is_usable && i < sk_X509_num(authorities); i++)
        is_usable = X509_STORE_add_cert(store, sk_X509_value(authorities, i)) &&
                    SSL_CTX_add_client_CA(context, sk_X509_value(authorities, i));
    sk_X509_pop_free(authorities, X509_free);

    /* An intermediate authority can be trusted without all else that its root has signed. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    int if_absent = files->requires_client_certificate ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | if_absent, NULL);
    /* A resumed session shows no certificate, so it would outlive the one that it began with. */
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    return is_usable ? 0 : refuse(files->client_authorities, "an authority cannot be used", err);
}

static int make_context(struct certificates *certificates, struct error *err)
{
    SSL_CTX *context = certificates->context = SSL_CTX_new(TLS_server_method());
    if (!context)
        return refuse("OpenSSL", "it cannot start", err);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    /* Tickets resume a session at no cost in memory. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    for (int part = 0; part < CERTIFICATES_PARTS; part++)
        certificates->pem[part] = BIO_new(BIO_s_secmem());
    return 0;
}

struct certificates *certificates_load(const struct certificate_files *files, struct error *err)
{
    struct certificates *certificates = memory_new(1, sizeof *certificates);
    certificates->references = 1;
    if (make_context(certificates, err) == 0 && use_chain(certificates, files->chain, err) == 0 &&
        use_key(certificates, files, err) == 0 &&
        (!files->client_authorities || verify_clients(certificates->context, files, err) == 0))
        return certificates;
    certificates_release(certificates);
    return NULL;
}

struct certificates *certificates_retain(struct certificates *certificates)
{
    if (certificates)
        references_add(&certificates->references);
    return certificates;
}

void certificates_release(struct certificates *certificates)
{
    if (!certificates || !references_drop(&certificates->references))
        return;
    SSL_CTX_free(certificates->context);
    for (int part = 0; part < CERTIFICATES_PARTS; part++)
        BIO_free(certificates->pem[part]);
    free(certificates);
}

int certificates_check_dates(const struct certificates *certificates, struct error *err)
{
    const X509 *own = SSL_CTX_get0_certificate(certificates->context);
    if (X509_cmp_current_time(X509_get0_notAfter(own)) <= 0)
        return error_set(err, ERROR_INVALID, "the certificate has expired");
    if (X509_cmp_current_time(X509_get0_notBefore(own)) >= 0)
        return error_set(err, ERROR_INVALID, "the certificate is not yet valid");
    return 0;
}

bool certificates_ask_clients(const struct certificates *certificates)
{
    return certificates && SSL_CTX_get_verify_mode(certificates->context) & SSL_VERIFY_PEER;
}

SSL_CTX *certificates_context(const struct certificates *certificates)
{
    return certificates->context;
}

struct slice certificates_pem(const struct certificates *certificates, enum certificates_part part)
{
    char *data = NULL;
    long length = BIO_get_mem_data(certificates->pem[part], &data);
    return (struct slice){data, (size_t)length};
}
