#include "api/caller.h"

#include "access/credential.h"
#include "access/party.h"
#include "access/pass.h"
#include "access/rights.h"
#include "base/clock.h"
#include "base/memory.h"
#include "catalog/keys.h"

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
                             enum audience audience, struct error *err)
{
    if (!credential)
        return error_set(err, ERROR_UNAUTHENTICATED, "the token is not valid on this hub");
    if (credential_expiry(credential) <= clock_now())
        return error_set(err, ERROR_UNAUTHENTICATED, "the token has expired");
    const char *contract = credential_spec(credential)->contract;
    request->caller = credential->owner;
    request->caller_expiry = credential_expiry(credential);
    request->only_contract = contract ? memory_copy_text(contract) : NULL;
    if (contract && audience != AUDIENCE_READERS)
        return error_set(err, ERROR_FORBIDDEN, "the token is only for reading the contract \"%s\"",
                         contract);
    /* No route is bounded by topics, so any of them would reach past the token's filters. */
    if (!contract && credential_is_narrowed(credential))
        return error_set(err, ERROR_FORBIDDEN,
                         "the token is narrowed to topics, and so is only for MQTT");
    if (audience == AUDIENCE_ADMIN && !rights_is_admin(request->caller))
        return error_set(err, ERROR_FORBIDDEN, "this is only for admin");
    return 0;
}

static int accept_link(struct request *request, const struct snapshot *snapshot, struct slice token,
                       enum audience audience, struct error *err)
{
    const struct document *subject = pass_find(snapshot, token, &request->caller_expiry);
    if (!subject || request->caller_expiry <= clock_now())
        return error_set(err, ERROR_UNAUTHENTICATED,
                         "the link has expired, or is not valid on this hub: ask for a new one");
    request->caller = subject->owner;
    request->subject = document_retain(subject);
    if (audience != AUDIENCE_SUBJECT || strcmp(request->name, subject->name) != 0)
        return error_set(
            err, ERROR_FORBIDDEN,
            "the link is only for the consents, readers, readings and erasure of \"%s\"",
            subject->name);
    return 0;
}

static void forget_caller(struct request *request)
{
    document_release(request->subject);
    free(request->only_contract);
    request->subject = NULL;
    request->only_contract = NULL;
}

int caller_authorise(struct request *request, enum audience audience, struct error *err)
{
    if (audience == AUDIENCE_ANYONE)
        return 0;
    struct buffer read = {0};
    if (read_token(request, &read, err) < 0)
        return -1;
    struct slice token = buffer_slice(&read);
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    forget_caller(request);
    int result = slice_starts_with(token, SLICE(PASS_PREFIX))
                     ? accept_link(request, snapshot, token, audience, err)
                     : accept_credential(request, credential_find(snapshot, token), audience, err);
    buffer_free(&read);
    snapshot_release(snapshot);
    return result;
}

int caller_get(struct request *request, struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(request->hub->catalog);
    const struct document *party = snapshot_find_id(snapshot, &party_kind, request->caller);
    bool expires = request->caller_expiry != NEVER;
    if (party)
        request_reply_json(request,
                           json_pack("{sssbso?ss}", "party", party->name, "admin",
                                     rights_is_admin(request->caller), "expires",
                                     expires ? keys_from_time(request->caller_expiry) : NULL,
                                     "version", WEIR_VERSION));
    snapshot_release(snapshot);
    return party ? 0 : error_set(err, ERROR_UNAUTHENTICATED, "the token's party has been deleted");
}
