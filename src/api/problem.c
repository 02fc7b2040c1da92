#include "api/problem.h"

#include "base/text.h"

#include <microhttpd.h>

unsigned problem_status(enum error_code code)
{
    static const unsigned statuses[] = {
        [ERROR_INVALID] = MHD_HTTP_BAD_REQUEST,
        [ERROR_UNAUTHENTICATED] = MHD_HTTP_UNAUTHORIZED,
        [ERROR_FORBIDDEN] = MHD_HTTP_FORBIDDEN,
        [ERROR_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
        [ERROR_CONFLICT] = MHD_HTTP_CONFLICT,
        [ERROR_TOO_LARGE] = MHD_HTTP_CONTENT_TOO_LARGE,
        [ERROR_BUSY] = MHD_HTTP_TOO_MANY_REQUESTS,
        [ERROR_FULL] = MHD_HTTP_SERVICE_UNAVAILABLE,
        [ERROR_IO] = MHD_HTTP_SERVICE_UNAVAILABLE,
        [ERROR_UNSUPPORTED] = MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
    };
    return statuses[code];
}

void problem_begin(struct buffer *out, unsigned status, const char *detail)
{
    buffer_printf(out, "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%u,\"detail\":",
                  MHD_get_reason_phrase_for(status), status);
    text_append_json_string(out, slice_of(detail));
}
