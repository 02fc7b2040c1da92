#include "api/caller.h"

#include "access/credential.h"
#include "access/rights.h"
#include "base/clock.h"

#include <microhttpd.h>

/* InfluxDB 1's clients send a user name, which is ignored, and the token as its password. No other
 * route takes these, because a browser sends them unasked and a URL is logged. */
static bool read_password(const struct request *request, struct buffer *token)
{
    char *password = NULL;
    MHD_free(MHD_basic_auth_get_username_password(request->connection, &password));
    const char *given =
        password ? password
                 : MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "p");
    if (given)
        buffer_append_text(token, given);
    MHD_free(password);
    return token->length > 0;
}

static int read_token(const struct request *request, struct buffer *token, struct error *err)
{
    struct slice rest = slice_of(request_header(request, "Authorization"));
    struct slice scheme;
    slice_split(&rest, ' ', &scheme);
    if (rest.data && (slice_is_any_case(scheme, "Bearer") ||
                      (request->speaks_influx && slice_is_any_case(scheme, "Token")))) {
        buffer_append_slice(token, slice_trim(rest));
        return 0;
    }
    if (request->speaks_influx && read_password(request, token))
        return 0;
    return error_set(err, ERROR_UNAUTHENTICATED,
                     "send a token, as \"Authorization: Bearer TOKEN\"%s",
                     request->speaks_influx ? " or as the password" : "");
}

static int accept_credential(struct request *request, const struct document *credential,
                             struct error *err)
{
    if (!credential)
        return error_set(err, ERROR_UNAUTHENTICATED, "the token is not valid on this hub");
    if (credential_expiry(credential) <= clock_now())
        return error_set(err, ERROR_UNAUTHENTICATED, "the token has expired");
    /* No route is bounded by topics, so any of them would reach past the token's filters. */
    if (credential_is_narrowed(credential))
        return error_set(err, ERROR_FORBIDDEN,
                         "the token is narrowed to topics, and so is only for MQTT");
    request->caller = credential->owner;
    request->caller_expiry = credential_expiry(credential);
    return 0;
}

int caller_authorise(struct request *request, enum audience audience, struct error *err)
{
    if (audience == AUDIENCE_ANYONE)
        return 0;
    struct buffer token = {0};
    if (read_token(request, &token, err) < 0)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    int result = accept_credential(request, credential_find(snapshot, buffer_slice(&token)), err);
    buffer_free(&token);
    snapshot_release(snapshot);
    if (result == 0 && audience == AUDIENCE_ADMIN && !rights_is_admin(request->caller))
        return error_set(err, ERROR_FORBIDDEN, "this is only for admin");
    return result;
}
