/* What S3's buckets may be called, and where they are. */
#pragma once

#include "base/buffer.h"

int s3_check_bucket(struct slice name, struct error *err);
/* A valid name, which differs for each suffix. For free(). */
char *s3_name_sibling(const char *bucket, const char *suffix);
/* Appends a bucket's URL, with no slash at its end. Without an endpoint, it is at AWS. */
void s3_append_bucket_url(struct buffer *out, const char *endpoint, const char *region,
                          const char *bucket);
