#include "support/unit.h"

#include "base/fs.h"
#include "broker/transport/tunnel.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

/* OpenSSL's client and a tunnel, which show each other the same self-signed certificate. */
struct pair {
    SSL *client;
    struct tunnel *tunnel;
    struct tunnel_scratch scratch;
    struct buffer content;
    enum layer_result result;
    struct error err;
};

/* `names` end with a zeroed one. */
static X509 *make_certificate(EVP_PKEY *key, const struct slice *names)
{
    X509 *certificate = X509_new();
    X509_NAME *subject = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_UTF8, (const uint8_t *)"Tests", -1, -1, 0);
    for (; names->data; names++)
        X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8, (const uint8_t *)names->data,
                                   (int)names->length, -1, 0);
    X509_set_issuer_name(certificate, subject);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    return certificate;
}

static struct certificates *load(X509 *certificate, EVP_PKEY *key)
{
    char *directory = scratch_make();
    const char *path = PATH_JOIN(directory, "all.pem");
    BIO *file = BIO_new_file(path, "w");
    PEM_write_bio_X509(file, certificate);
    PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);
    BIO_free(file);
    struct error err;
    struct certificates *certificates =
        certificates_load(&(struct certificate_files){path, path, path, true}, &err);
    CHECK(certificates, "%s", err.message);
    scratch_remove(directory);
    return certificates;
}

/* Carries what the client has written to the tunnel, `step` bytes at a time, and the reply back. */
static void carry(struct pair *pair, int step)
{
    struct buffer bytes = {0}, wire = {0};
    for (int count; pair->result == LAYER_CONTINUES &&
                    (count = BIO_read(SSL_get_wbio(pair->client),
                                      buffer_reserve(&bytes, (size_t)step), step)) > 0;) {
        struct slice content;
        pair->result = tunnel_receive(pair->tunnel, (struct slice){bytes.data, (size_t)count},
                                      &content, &wire, &pair->err);
        buffer_append_slice(&pair->content, content);
    }
    BIO_write(SSL_get_rbio(pair->client), wire.data, (int)wire.length);
    buffer_free(&bytes);
    buffer_free(&wire);
}

/* Stops when the client has written its last flight, which the tunnel has yet to see. */
static void pair_begin(struct pair *pair, const struct slice *names, int step)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = make_certificate(key, names);
    struct certificates *certificates = load(certificate, key);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    *pair = (struct pair){.client = SSL_new(context)};
    pair->tunnel = tunnel_new((struct layers){.has_tls = true}, certificates, &pair->scratch);
    SSL_use_cert_and_key(pair->client, certificate, key, NULL, 1);
    SSL_set_bio(pair->client, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    certificates_release(certificates);
    SSL_CTX_free(context);
    X509_free(certificate);
    EVP_PKEY_free(key);

    SSL_connect(pair->client);
    carry(pair, step);
    assert_int_equal(SSL_connect(pair->client), 1);
    assert_string_equal(tunnel_handshake(pair->tunnel), "TLS");
    assert_null(tunnel_take_name(pair->tunnel));
}

static void pair_free(struct pair *pair)
{
    SSL_free(pair->client);
    tunnel_free(pair->tunnel);
    tunnel_scratch_free(&pair->scratch);
    buffer_free(&pair->content);
}

TEST(only_one_plain_common_name_is_vouched_for)
{
    const struct {
        struct slice names[3];
        const char *name;
        enum layer_result result;
    } cases[] = {
        {{SLICE("Zähler 7")}, "Zähler 7", LAYER_CONTINUES},
        {{{0}}, NULL, LAYER_CONTINUES},
        {{SLICE("admin"), SLICE("meter")}, NULL, LAYER_CONTINUES},
        {{SLICE("admin\0.meter")}, NULL, LAYER_FAILED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pair pair;
        pair_begin(&pair, cases[i].names, INT16_MAX);
        SSL_write(pair.client, "hello", 5);
        carry(&pair, INT16_MAX);
        assert_int_equal(pair.result, cases[i].result);
        assert_int_equal(pair.content.length, pair.result == LAYER_FAILED ? 0 : 5);
        char *name = tunnel_take_name(pair.tunnel);
        assert_string_equal(name ? name : "nobody", cases[i].name ? cases[i].name : "nobody");
        assert_null(tunnel_take_name(pair.tunnel));
        free(name);
        pair_free(&pair);
    }
}

TEST(all_that_was_sent_comes_out_however_it_is_cut)
{
    static const int steps[] = {1, 7, 16384, 1 << 20};
    static char message[100000];
    random_fill(message, sizeof message);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct pair pair;
        pair_begin(&pair, (struct slice[]){SLICE("meter"), {0}}, steps[i]);
        SSL_write(pair.client, message, 10);
        SSL_key_update(pair.client, SSL_KEY_UPDATE_REQUESTED);
        SSL_write(pair.client, message + 10, sizeof message - 10);
        SSL_shutdown(pair.client);
        carry(&pair, steps[i]);
        assert_int_equal(pair.result, LAYER_ENDED);
        assert_int_equal(pair.content.length, sizeof message);
        assert_memory_equal(pair.content.data, message, sizeof message);
        pair_free(&pair);
    }
}

TEST(a_forged_record_fails_and_nothing_is_sent_after_it)
{
    struct pair pair;
    pair_begin(&pair, (struct slice[]){SLICE("meter"), {0}}, INT16_MAX);
    SSL_write(pair.client, "true", 4);
    BIO_write(SSL_get_wbio(pair.client), "\x17\3\3\0\x14twenty bytes of lies", 25);
    carry(&pair, INT16_MAX);
    assert_int_equal(pair.result, LAYER_FAILED);
    assert_contains(pair.err.message, "bad record mac");
    assert_slice_equal(buffer_slice(&pair.content), "true");
    struct buffer wire = {0};
    tunnel_send(pair.tunnel, SLICE("reply"), &wire);
    tunnel_close(pair.tunnel, &wire);
    assert_int_equal(wire.length, 0);
    pair_free(&pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_one_plain_common_name_is_vouched_for),
        cmocka_unit_test(all_that_was_sent_comes_out_however_it_is_cut),
        cmocka_unit_test(a_forged_record_fails_and_nothing_is_sent_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
