/* What S3 and Swift share in writing a request: settings, escapes, headers, labels, checksums. */
#pragma once

#include "remote/store/driver.h"

#include <openssl/evp.h>

#define DIGEST_TEXT_SIZE (2 * EVP_MAX_MD_SIZE + 1)

/* Sets *value to a variable of the environment, for free(), or to NULL if it is unset or empty.
 * No error repeats it. */
int wire_read_variable(const char *name, char **value, struct error *err);
/* The same for the address of a server, without any slash at its end. */
int wire_read_address(const char *name, char **value, struct error *err);
/* Fails, naming those of the variables that are unset or empty. The list ends with NULL. */
int wire_require_variables(const char *service, const char *const *names, struct error *err);

/* With %XX for all but letters, digits, "-._~" and what is in `spared`. */
void wire_append_escaped(struct buffer *out, struct slice text, const char *spared);

struct header {
    char *name; /* in lower case */
    char *value;
};

/* Zero it to begin. */
struct headers {
    struct header *items;
    size_t count, capacity;
};

void headers_add(struct headers *headers, const char *name, const char *value);
/* Empty if there is none. */
const char *headers_find(const struct headers *headers, const char *name);
/* Leaves it empty and usable. */
void headers_free(struct headers *headers);

/* Swift's limits, in bytes once escaped, which serve for S3 too. */
#define LABEL_NAME_MAX 128
#define LABEL_VALUE_MAX 256
/* Python's HTTP client, and so boto3, refuses a reply with more than 100 headers. */
#define LABEL_COUNT_MAX 64

struct label_rules {
    const char *prefix; /* counts towards the total */
    bool keeps_underscores;
    size_t overhead; /* what each label adds to the total, beyond its header */
    size_t total_max;
};

void headers_add_labels(struct headers *headers, const struct store_upload *upload,
                        const struct label_rules *rules);

/* Writes the digest of an upload in hexadecimal, and returns its size. */
int64_t wire_digest(const struct store *store, const struct store_upload *upload,
                    const EVP_MD *kind, char text[DIGEST_TEXT_SIZE], struct error *err);
