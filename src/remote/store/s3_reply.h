/* The XML in which S3 answers. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

#define S3_CODE_SIZE 64

/* Sets `code` to that of an error, such as NoSuchKey, or empties it. The rest of an error is never
 * read: it may repeat the request, with its token. */
void s3_read_error_code(struct slice body, char code[S3_CODE_SIZE]);

struct s3_entry {
    char *name;
    uint64_t bytes;
};

/* One reply to ListObjectsV2. */
struct s3_page {
    struct s3_entry *entries;
    size_t count, capacity;
    char *next; /* the token for the next page, or NULL after the last */
};

/* The page must be freed even on failure. */
int s3_read_page(struct slice body, struct s3_page *page, struct error *err);
void s3_page_free(struct s3_page *page);
