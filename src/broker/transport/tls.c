#include "broker/transport/tls.h"

#include "base/memory.h"
#include "mqtt/packet.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

#define REFUSED "its certificate is refused: "

struct tls {
    SSL *ssl;
    /* What OpenSSL reads and writes during a call. Its own memory BIOs would copy each byte once
     * more, and never shrink. */
    struct slice input;
    struct buffer *wire;
    char *name;
    bool has_begun, is_established, has_failed;
};

static int read_input(BIO *bio, char *bytes, size_t size, size_t *count)
{
    struct tls *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *count = MIN(size, tls->input.length);
    if (*count == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(bytes, tls->input.data, *count);
    tls->input = slice_after(tls->input, *count);
    return 1;
}

static int write_wire(BIO *bio, const char *bytes, size_t size, size_t *count)
{
    struct tls *tls = BIO_get_data(bio);
    buffer_append(tls->wire, bytes, size);
    *count = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *method;

static void make_method(void)
{
    method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "weir");
    if (!method)
        abort();
    BIO_meth_set_read_ex(method, read_input);
    BIO_meth_set_write_ex(method, write_wire);
    BIO_meth_set_ctrl(method, control);
}

struct tls *tls_new(const struct certificates *certificates)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_method);
    struct tls *tls = memory_new(1, sizeof *tls);
    BIO *bio = (tls->ssl = SSL_new(certificates_context(certificates))) ? BIO_new(method) : NULL;
    if (!bio) {
        tls_free(tls);
        return NULL;
    }
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_accept_state(tls->ssl);
    return tls;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    free(tls->name);
    free(tls);
}

static enum layer_result fail(struct tls *tls, const char *what, const char *why, struct error *err)
{
    tls->has_failed = true;
    error_format(err, ERROR_INVALID, "%s%s", what, why ? why : "no reason given");
    return LAYER_FAILED;
}

/* For the `status` of a call that did not succeed. */
static enum layer_result explain(struct tls *tls, int status, struct error *err)
{
    int kind = SSL_get_error(tls->ssl, status);
    if (kind == SSL_ERROR_WANT_READ)
        return LAYER_CONTINUES;
    if (kind == SSL_ERROR_ZERO_RETURN)
        return LAYER_ENDED;
    long verdict = SSL_get_verify_result(tls->ssl);
    if (verdict != X509_V_OK)
        return fail(tls, REFUSED, X509_verify_cert_error_string(verdict), err);
    unsigned long code = ERR_peek_error();
    bool is_alert = ERR_GET_REASON(code) >= SSL_AD_REASON_OFFSET;
    const char *what = is_alert ? "it broke off: " : "TLS failed: ";
    return fail(tls, what, ERR_reason_error_string(code), err);
}

/* A certificate with no common name, or with several, names nobody. */
static const ASN1_STRING *common_name(const X509 *certificate)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (index < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, index) >= 0)
        return NULL;
    return X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
}

/* False if there is a name that C text cannot hold: cut at a NUL, it would be another's. */
static bool note_name(struct tls *tls)
{
    const X509 *certificate = SSL_get0_peer_certificate(tls->ssl);
    const ASN1_STRING *encoded = certificate ? common_name(certificate) : NULL;
    if (!encoded)
        return true;
    unsigned char *text = NULL;
    int length = ASN1_STRING_to_UTF8(&text, encoded);
    struct slice name = {(char *)text, (size_t)length};
    if (length > 0 && !slice_contains(name, '\0'))
        tls->name = slice_copy(name);
    OPENSSL_free(text);
    return tls->name != NULL;
}

static enum layer_result shake_hands(struct tls *tls, struct error *err)
{
    /* OpenSSL would call this a wrong version number. */
    if (!tls->has_begun && tls->input.length > 0 && tls->input.data[0] == MQTT_CONNECT << 4)
        return fail(tls, "this port takes only TLS: ", "it sent plain MQTT", err);
    tls->has_begun = true;
    int status = SSL_do_handshake(tls->ssl);
    if (status != 1)
        return explain(tls, status, err);
    if (!note_name(tls))
        return fail(tls, REFUSED, "its common name is not plain text", err);
    tls->is_established = true;
    return LAYER_CONTINUES;
}

static enum layer_result decrypt(struct tls *tls, struct buffer *content, struct error *err)
{
    for (size_t count = 0;; content->length += count) {
        char *room = buffer_reserve(content, SSL3_RT_MAX_PLAIN_LENGTH);
        if (!SSL_read_ex(tls->ssl, room, SSL3_RT_MAX_PLAIN_LENGTH, &count))
            return explain(tls, 0, err);
    }
}

enum layer_result tls_receive(struct tls *tls, struct slice bytes, struct buffer *content,
                              struct buffer *wire, struct error *err)
{
    tls->input = bytes;
    tls->wire = wire;
    ERR_clear_error();
    enum layer_result result = tls->is_established ? LAYER_CONTINUES : shake_hands(tls, err);
    if (tls->is_established)
        result = decrypt(tls, content, err);
    tls->input = SLICE("");
    return result;
}

void tls_send(struct tls *tls, struct slice content, struct buffer *wire)
{
    tls->wire = wire;
    if (tls->is_established && !tls->has_failed)
        tls->has_failed = !SSL_write_ex(tls->ssl, content.data, content.length, &(size_t){0});
}

void tls_close(struct tls *tls, struct buffer *wire)
{
    tls->wire = wire;
    if (tls->is_established && !tls->has_failed)
        SSL_shutdown(tls->ssl);
}

bool tls_is_established(const struct tls *tls)
{
    return tls->is_established;
}

char *tls_take_name(struct tls *tls)
{
    char *name = tls->name;
    tls->name = NULL;
    return name;
}
