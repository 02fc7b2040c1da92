/* Conditional and ranged requests (RFC 9110, sections 13 and 14). A `tag` is an ETag without its
 * quotes, or NULL for content that has none. */
#pragma once

#include "api/request.h"

/* Whether If-Match or If-None-Match is more than "*". */
bool conditional_names_tags(const struct request *request);
/* Fails with 412 unless those two allow a PUT or DELETE. */
int conditional_check_change(struct request *request, bool exists, const char *tag,
                             struct error *err);
/* For a GET of so many bytes: sets the status, the headers that go with it, and the request's
 * `content_start` and `content_end`. Fails with 412 or 416. */
int conditional_select(struct request *request, const char *tag, uint64_t bytes, struct error *err);
