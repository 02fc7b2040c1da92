/* AWS Signature Version 4, for S3. libcurl 7.88's signer goes wrong on "=" in a key and on a header
 * whose name starts another's. */
#pragma once

#include "remote/store/wire.h"

struct s3_credential {
    char *id, *secret;
    char *token; /* may be NULL */
    char *region;
};

/* As it will be sent: escaped, with the query's parameters in order and each with its "=". */
struct s3_signable {
    const char *method, *path, *query;
    const char *content_sha256;
    int64_t time;
};

/* Adds the headers that carry the signature, which covers all that are there. Their values have no
 * spaces at the ends or in runs. */
void s3_sign(const struct s3_credential *credential, const struct s3_signable *request,
             struct headers *headers);
