/* Errors as the problem documents of RFC 9457. */
#pragma once

#include "base/buffer.h"

#define MEDIA_PROBLEM "application/problem+json"

unsigned problem_status(enum error_code code);
/* Appends all of one but the closing brace, so that more members may follow. */
void problem_begin(struct buffer *out, unsigned status, const char *detail);
