/* Inflating gzip (RFC 1952). Members that follow one another are one text, as for gunzip. */
#pragma once

#include "base/buffer.h"

/* Whether the bytes start as gzip does. */
bool gzip_is_compressed(struct slice bytes);

/* Appends all that `compressed` holds. More than `limit` bytes of it is ERROR_TOO_LARGE. */
int gzip_inflate_all(struct slice compressed, size_t limit, struct buffer *out, struct error *err);

/* For input that comes in pieces. */
struct gzip;

struct gzip *gzip_new(void);
void gzip_free(struct gzip *gzip);
/* Appends up to `room` bytes, and moves *input past what it used. If it appends fewer, it has used
 * all of the input. */
int gzip_inflate(struct gzip *gzip, struct slice *input, size_t room, struct buffer *out,
                 struct error *err);
/* For the end of the input: fails if that came in the middle of a member. */
int gzip_finish(const struct gzip *gzip, struct error *err);
