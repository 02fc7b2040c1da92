#include "api/caller.h"

#include "access/credential.h"
#include "access/rights.h"
#include "base/clock.h"

static int read_token(const struct request *request, struct slice *token, struct error *err)
{
    struct slice rest = slice_of(request_header(request, "Authorization"));
    struct slice scheme;
    slice_split(&rest, ' ', &scheme);
    if (!rest.data || !slice_is_any_case(scheme, "Bearer"))
        return error_set(err, ERROR_UNAUTHENTICATED,
                         "send a token, as \"Authorization: Bearer TOKEN\"");
    *token = slice_trim(rest);
    return 0;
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
    struct slice token;
    if (read_token(request, &token, err) < 0)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    int result = accept_credential(request, credential_find(snapshot, token), err);
    snapshot_release(snapshot);
    if (result == 0 && audience == AUDIENCE_ADMIN && !rights_is_admin(request->caller))
        return error_set(err, ERROR_FORBIDDEN, "this is only for admin");
    return result;
}
