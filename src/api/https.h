/* The hub's certificate for libmicrohttpd, which speaks TLS through GnuTLS. It asks at each
 * handshake, so a new certificate needs no restart. Its callback has no context, so there is one
 * certificate for the process. Any thread. */
#pragma once

#include "broker/transport/certificates.h"

#include <gnutls/abstract.h>

#define HTTPS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:%SERVER_PRECEDENCE"

/* Keeps its own reference. If GnuTLS cannot use them, those before stay. */
int https_show(struct certificates *certificates, struct error *err);
void https_forget(void);

gnutls_certificate_retrieve_function3 https_retrieve;
