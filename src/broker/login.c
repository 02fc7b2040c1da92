/* Who a client is, and whether it still may be here. */
#include "access/credential.h"
#include "base/clock.h"
#include "broker/internal.h"
#include "mqtt/property.h"

#include <openssl/crypto.h>

/* The rest wait here, where those whose clients give up can be dropped. */
#define RUNNING_CHECKS_MAX 8

static void free_check(struct password_check *check)
{
    document_release(check->credential);
    OPENSSL_cleanse(check->password.data, check->password.length);
    buffer_free(&check->password);
    free(check);
}

static void begin_check(struct client *client, const struct document *credential,
                        struct slice password)
{
    struct password_check *check = memory_new(1, sizeof *check);
    check->client = client;
    check->credential = document_retain(credential);
    buffer_append_slice(&check->password, password);
    DL_APPEND(client->broker->password_checks, check);
    client->password_check = check;
}

struct password_check *broker_next_password_check(struct broker *broker)
{
    struct password_check *check = broker->password_checks;
    if (!check || broker->running_checks == RUNNING_CHECKS_MAX)
        return NULL;
    DL_DELETE(broker->password_checks, check);
    check->state = PASSWORD_RUNNING;
    broker->running_checks++;
    return check;
}

static void forget_check(struct client *client)
{
    struct password_check *check = client->password_check;
    client->password_check = NULL;
    if (!check)
        return;
    check->client = NULL;
    if (check->state == PASSWORD_QUEUED)
        DL_DELETE(client->broker->password_checks, check);
    if (check->state != PASSWORD_RUNNING)
        free_check(check);
}

void broker_password_checked(struct broker *broker, struct password_check *check)
{
    struct client *client = check->client;
    check->state = PASSWORD_DONE;
    broker->running_checks--;
    if (!client) {
        free_check(check);
        return;
    }
    client_resume(client);
    forget_check(client);
}

uint64_t login_party(const struct client *client)
{
    return client->credential ? client->credential->owner : CALLER_ANONYMOUS;
}

bool login_is_pending(const struct client *client)
{
    return client->password_check && client->password_check->state != PASSWORD_DONE;
}

bool login_is_valid(const struct broker *broker, const struct document *credential)
{
    if (!credential)
        return broker->settings.allows_anonymous;
    if (credential_is_for_link(credential))
        return true; /* it is closed when its link goes */
    const struct document *now =
        snapshot_find(broker->snapshot, &credential_kind, credential->name);
    return now && broker->wall < credential_expiry(now) &&
           (now == credential ||
            (now->owner == credential->owner && strcmp(now->body, credential->body) == 0));
}

bool login_was_valid(const struct session *session)
{
    return (session->credential || session->account->party == CALLER_ANONYMOUS) &&
           login_is_valid(session->broker, session->credential);
}

bool login_would_allow(const struct session *session, struct slice topic)
{
    struct broker *broker = session->broker;
    if (!session->credential)
        return login_was_valid(session);
    const struct document *now =
        snapshot_find(broker->snapshot, &credential_kind, session->credential->name);
    if (!now || now->owner != session->account->party || !login_is_valid(broker, now))
        return false;
    broker->next_expiry = MIN(broker->next_expiry, credential_expiry(now));
    return rights_credential_allows(now, session->id, RIGHTS_RECEIVE, topic);
}

static void watch_expiry(const struct client *client)
{
    struct broker *broker = client->broker;
    if (client->credential)
        broker->next_expiry = MIN(broker->next_expiry, credential_expiry(client->credential));
}

static void accept_credential(struct client *client, const struct document *credential)
{
    if (!credential) {
        client_close(client, MQTT_BAD_USER_NAME_OR_PASSWORD,
                     "the user name is not known, or the password is not its own");
    } else if (!login_is_valid(client->broker, credential)) {
        client_close(client, MQTT_NOT_AUTHORIZED, "its credential has expired");
    } else {
        client->credential = document_retain(credential);
        watch_expiry(client);
    }
}

/* MQTT 5 allows a password alone, and a token is enough to tell whose it is. */
static bool names_no_other(struct slice username, const struct document *token)
{
    return !username.data || slice_is(username, credential_username(token));
}

static void authenticate_by_secret(struct client *client, const struct mqtt_connect *connect)
{
    const struct snapshot *snapshot = client->broker->snapshot;
    const struct password_check *check = client->password_check;
    const struct document *token = credential_find(snapshot, connect->password);
    const struct document *user = credential_find_password(snapshot, connect->username);
    if (check)
        accept_credential(client, check->matches ? check->credential : NULL);
    else if (token && names_no_other(connect->username, token))
        accept_credential(client, token);
    else if (user && connect->password.data)
        begin_check(client, user, connect->password);
    else
        accept_credential(client, NULL);
}

static void refuse_nameless(struct client *client)
{
    char *words =
        client->certified_name
            ? memory_printf(
                  "it gave no token, and no credential has its certificate's name, \"%s\"",
                  client->certified_name)
            : memory_copy_text("it gave no user name and token, and the hub is not --anonymous");
    client_close(client, MQTT_NOT_AUTHORIZED, words);
    free(words);
}

void login_authenticate(struct client *client, const struct mqtt_packet *packet)
{
    const struct broker *broker = client->broker;
    const struct mqtt_connect *connect = &packet->connect;
    if (credential_is_for_link(client->credential))
        return;
    const struct document *certified =
        client->certified_name
            ? credential_find_certificate(broker->snapshot, slice_of(client->certified_name))
            : NULL;
    if (mqtt_property_is_present(packet->properties, MQTT_AUTHENTICATION_METHOD))
        client_close(client, MQTT_BAD_AUTHENTICATION_METHOD,
                     "give a user name and a token instead");
    else if (certified)
        accept_credential(client, certified);
    else if (connect->username.length > 0 || connect->password.length > 0)
        authenticate_by_secret(client, connect);
    else if (!broker->settings.allows_anonymous)
        refuse_nameless(client);
}

/* Now and not when it is due, for after a crash only its credential's name would be known. */
static void discard_invalid_will(struct session *session)
{
    if (session->will && !login_was_valid(session))
        will_discard(session);
}

static void expel(struct client *client)
{
    bool was_closing = client->state == CLIENT_CLOSING;
    discard_invalid_will(client->session);
    client_expel(client, MQTT_NOT_AUTHORIZED,
                 client->credential ? "its credential is gone, changed or expired"
                                    : "the hub is no longer --anonymous");
    if (!was_closing)
        broker_record_refusal(client, client->complaint);
}

void login_close_invalid(struct broker *broker)
{
    broker->next_expiry = NEVER;
    broker->subscriptions_version++; /* routes hold absent members by their credentials */
    for (struct client *client = broker->clients; client; client = client->next) {
        if (client->session && !login_is_valid(broker, client->credential))
            expel(client);
        else if (client->session)
            watch_expiry(client);
    }
    for (struct session *session = broker->timed; session; session = session->next_timed)
        discard_invalid_will(session);
}

void login_forget(struct client *client)
{
    forget_check(client);
    document_release(client->credential);
    free(client->certified_name);
}
