/* The server's side of one TLS connection, as a layer of tunnel.h, which describes these calls. */
#pragma once

#include "base/buffer.h"
#include "broker/transport/certificates.h"
#include "broker/transport/layer.h"

struct tls;

struct tls *tls_new(const struct certificates *certificates);
void tls_free(struct tls *tls);

enum layer_result tls_receive(struct tls *tls, struct slice bytes, struct buffer *content,
                              struct buffer *wire, struct error *err);
void tls_send(struct tls *tls, struct slice content, struct buffer *wire);
void tls_close(struct tls *tls, struct buffer *wire);

bool tls_is_established(const struct tls *tls);
char *tls_take_name(struct tls *tls);
