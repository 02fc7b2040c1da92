/* What the hub shows in a TLS handshake, and what it asks of MQTT clients. Immutable and counted,
 * so any thread may use it, and a reload cannot take it from under a connection. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <openssl/types.h>

struct certificates;

/* Paths of PEM files. */
struct certificate_files {
    const char *chain; /* the hub's certificate, then any that lead to its authority */
    const char *key;
    const char *client_authorities; /* NULL if clients are not asked for a certificate */
    bool requires_client_certificate;
};

/* Blocks on the disk. */
struct certificates *certificates_load(const struct certificate_files *files, struct error *err);
/* Both take NULL. */
struct certificates *certificates_retain(struct certificates *certificates);
void certificates_release(struct certificates *certificates);

/* Fails if the hub's certificate has expired, or is not yet valid. */
int certificates_check_dates(const struct certificates *certificates, struct error *err);

/* Whether clients are asked for theirs. Takes NULL. */
bool certificates_ask_clients(const struct certificates *certificates);

SSL_CTX *certificates_context(const struct certificates *certificates);

enum certificates_part {
    CERTIFICATES_CHAIN,
    CERTIFICATES_PRIVATE_KEY,
    CERTIFICATES_PUBLIC_KEY,
    CERTIFICATES_PARTS,
};

/* As tidy PEM, for libraries other than OpenSSL. */
struct slice certificates_pem(const struct certificates *certificates, enum certificates_part part);
