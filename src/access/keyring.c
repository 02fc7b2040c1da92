#include "access/keyring.h"

#include "access/share.h"
#include "base/quantity.h"
#include "base/timestamp.h"

const struct key keyring_terms[] = {
    {"username", KEY_TEXT, false},    {"publish", KEY_LIST, false},
    {"subscribe", KEY_LIST, false},   {"deny", KEY_LIST, false},
    {"contract", KEY_TEXT, false},    {"expires", KEY_TEXT, false},
    {"certificate", KEY_BOOL, false}, {0},
};

struct addition {
    struct document *credential;
    int64_t now;
};

int keyring_read_expiry(const char *text, int64_t now, int64_t *expiry, struct error *err)
{
    bool has_zone = true;
    if (quantity_parse_duration(text, expiry, err) == 0)
        *expiry += now;
    else if (!timestamp_parse(slice_of(text), expiry, &has_zone))
        return error_set(err, ERROR_INVALID,
                         "\"expires\" is \"%.100s\", and must be a duration such as 90d or a time "
                         "such as 2030-01-31T00:00:00Z",
                         text);
    if (*expiry <= now || *expiry > TIMESTAMP_MAX)
        return error_set(err, ERROR_INVALID, "\"expires\" is %.100s, which is %s", text,
                         *expiry <= now ? "in the past" : "too far ahead");
    return 0;
}

/* Spells out both lists, so that a listing needs no rules to be read. Denying alone starts from #
 * and not from everything: $weir/stream/… would repeat the readings of a denied topic. */
static void write_scope(json_t *body, const json_t *terms)
{
    bool only_denies = !keys_get(terms, "publish") && !keys_get(terms, "subscribe");
    for (size_t list = 0; list < SCOPE_LISTS; list++) {
        json_t *given = keys_get(terms, scope_keys[list]);
        if (given)
            json_object_set(body, scope_keys[list], given);
        else if (list != SCOPE_DENY)
            json_object_set_new(body, scope_keys[list],
                                only_denies ? json_pack("[s]", "#") : json_array());
    }
}

static int write_contract(json_t *body, const json_t *terms, struct error *err)
{
    const char *contract = keys_get_text(terms, "contract");
    if (!contract)
        return error_set(err, ERROR_INVALID, "\"contract\" must be a name, not null");
    if (scope_is_given(terms))
        return error_set(err, ERROR_INVALID,
                         "a token for a contract has that contract's feed, and no other filters");
    if (document_check_name(contract, err) < 0)
        return error_prefix(err, "contract");
    json_object_update_new(body,
                           json_pack("{sss[]s[o]}", "contract", contract, "publish", "subscribe",
                                     json_sprintf(SHARE_FEED_PREFIX "%s/#", contract)));
    return 0;
}

static int write_body(json_t *body, const struct keyring_request *request, struct error *err)
{
    const char *username = keys_get_text(request->terms, "username");
    const char *expires = keys_get_text(request->terms, "expires");
    bool is_certificate = json_is_true(keys_get(request->terms, "certificate"));
    int64_t expiry = NEVER;
    if (is_certificate && !username)
        return error_set(err, ERROR_INVALID,
                         "a certificate needs a \"username\": the common name in it");
    if (expires && keyring_read_expiry(expires, request->now, &expiry, err) < 0)
        return -1;
    json_object_set_new(body, "username", json_string(username ? username : request->party->name));
    if (is_certificate)
        json_object_set_new(body, "certificate", json_true());
    if (json_object_get(request->terms, "contract") &&
        write_contract(body, request->terms, err) < 0)
        return -1;
    if (scope_is_given(request->terms))
        write_scope(body, request->terms);
    json_object_set_new(body, "created", keys_from_time(request->now - request->now % SECOND));
    if (expires)
        json_object_set_new(body, "expires", keys_from_time(expiry));
    return 0;
}

/* A filter that could never apply is a slip, which is better told now than found in the field. */
static int check_filters(const struct keyring_request *request, struct error *err)
{
    for (size_t list = 0; list < SCOPE_LISTS; list++) {
        const json_t *filters = json_object_get(request->terms, scope_keys[list]);
        /* Some languages write an empty list so, and it must not pass for "no limit". */
        if (json_is_null(filters))
            return error_set(err, ERROR_INVALID, "\"%s\" must be a list, not null: [] is none",
                             scope_keys[list]);
        for (size_t i = 0; i < json_array_size(filters); i++) {
            const char *filter = json_string_value(json_array_get(filters, i));
            const char *problem = rights_filter_problem(request->party, list, filter);
            if (problem)
                return error_set(err, ERROR_INVALID, "\"%s\": filter \"%.200s\": %s",
                                 scope_keys[list], filter, problem);
        }
    }
    return 0;
}

static struct document *draft(const struct keyring_request *request,
                              char token[CREDENTIAL_TOKEN_SIZE], struct error *err)
{
    json_t *body = json_object();
    struct document *credential = NULL;
    *token = '\0';
    if (write_body(body, request, err) == 0)
        credential = keys_get(body, "certificate")
                         ? credential_new_user(request->party->id, body, err)
                         : credential_new_token(request->party->id, body, token, err);
    json_decref(body);
    return credential;
}

static bool consumes(const struct snapshot *snapshot, uint64_t party, const char *contract)
{
    struct shelf shares = snapshot_range(snapshot, &share_kind, contract);
    for (size_t i = 0; i < shares.count; i++) {
        const struct share *share = shares.documents[i]->spec;
        if (share->consumer == party && strcmp(share->contract, contract) == 0)
            return true;
    }
    return false;
}

static int add(struct change *change, void *context, struct error *err)
{
    const struct addition *addition = context;
    struct document *credential = addition->credential;
    if (snapshot_find(change_snapshot(change), &credential_kind, credential->name))
        return error_set(err, ERROR_CONFLICT,
                         "a password or certificate already has the user name \"%.200s\": revoke "
                         "that first",
                         credential_username(credential));
    const char *contract = credential_spec(credential)->contract;
    if (contract && !consumes(change_snapshot(change), credential->owner, contract))
        return error_set(err, ERROR_INVALID, "the party is the consumer of no contract \"%s\"",
                         contract);
    if (change_put(change, credential, err) < 0)
        return -1;
    return keyring_fit(change, credential->owner, addition->now, err);
}

struct document *keyring_add(struct catalog *catalog, const struct keyring_request *request,
                             char token[CREDENTIAL_TOKEN_SIZE], struct error *err)
{
    struct document *credential = draft(request, token, err);
    if (credential && rights_check_grant(request->grantor, credential, err) == 0 &&
        check_filters(request, err) == 0 &&
        catalog_change(catalog, add, &(struct addition){credential, request->now}, err) == 0)
        return credential;
    document_release(credential);
    return NULL;
}

/* Its name may have passed to another credential since the caller found it. */
static int take_out(struct change *change, void *context, struct error *err)
{
    const struct document *credential = context;
    const struct document *stored =
        snapshot_find(change_snapshot(change), &credential_kind, credential->name);
    return stored && stored->id == credential->id ? change_delete(change, stored, err) : 0;
}

int keyring_revoke(struct catalog *catalog, const struct document *credential, struct error *err)
{
    return catalog_change(catalog, take_out, (struct document *)credential, err);
}

static bool is_within_bounds(const struct shelf *credentials, uint64_t party)
{
    size_t count = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < credentials->count; i++) {
        if (credentials->documents[i]->owner == party) {
            count++;
            bytes += credentials->documents[i]->body_length;
        }
    }
    return count <= KEYRING_CREDENTIALS_MAX && bytes <= KEYRING_BYTES_MAX;
}

int keyring_fit(struct change *change, uint64_t party, int64_t now, struct error *err)
{
    const struct shelf *credentials = snapshot_shelf(change_snapshot(change), &credential_kind);
    if (is_within_bounds(credentials, party))
        return 0;
    for (size_t i = credentials->count; i-- > 0;) {
        const struct document *credential = credentials->documents[i];
        if (credential->owner == party && credential_expiry(credential) <= now &&
            change_delete(change, credential, err) < 0)
            return -1;
    }
    return is_within_bounds(credentials, party) ? 0 : keyring_refuse_size(err);
}

int keyring_refuse_size(struct error *err)
{
    return error_set(err, ERROR_TOO_LARGE, "a party has at most %d credentials, of %zu MB in all",
                     KEYRING_CREDENTIALS_MAX, KEYRING_BYTES_MAX / MIB);
}
