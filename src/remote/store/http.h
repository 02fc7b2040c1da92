/* Requests to a store's server over connections that are kept. Any thread may call. */
#pragma once

#include "remote/store/wire.h"

struct http;

/* The variable may name a file of certificate authorities; failing that, SSL_CERT_FILE may. */
struct http *http_new(const char *authorities_variable, struct error *err);
void http_free(struct http *http);
/* Makes requests and pauses look whether their store is cancelled. */
void http_wake(struct http *http);

struct http_request {
    const char *method;
    const char *url;
    const struct headers *headers;
    const struct store_upload *upload; /* with PUT */
    uint64_t upload_bytes;
    struct download *download; /* takes the body of a success, in place of the reply */
};

/* Zero it to begin. It may be used again. */
struct http_reply {
    long status;
    struct headers headers;
    struct buffer body;
};

void http_reply_free(struct http_reply *reply);

/* One try. Any status is success, and a failure that may pass is ERROR_BUSY. */
int http_send(struct http *http, const struct store *store, const struct http_request *request,
              struct http_reply *reply, struct error *err);
/* Fails with what a status means in any store. `detail` may be empty. */
int http_fail(const struct http_request *request, long status, const char *detail,
              struct error *err);

/* Zero it to begin. */
struct backoff {
    int failures;
    int64_t first_failure;
};

/* After a failure that may pass: pauses and returns true, unless it is time to give up. */
bool http_back_off(struct http *http, const struct store *store, struct backoff *backoff,
                   struct error *err);
