/* A session's life: its clients come and go, and when it has had none for long enough, it ends. */
#include "access/credential.h"
#include "access/party.h"
#include "base/clock.h"
#include "broker/internal.h"

/* So a device cannot push out, or take the queued messages of, a client with another user name,
 * yet keeps its session when its token is renewed. The party's own tokens share the empty realm. */
void session_realm(struct buffer *out, const struct broker *broker,
                   const struct document *credential)
{
    if (!credential)
        return;
    if (credential_is_for_link(credential)) {
        buffer_append_slice(out, SLICE(SESSION_LINK_REALM));
        return;
    }
    const char *username = credential_username(credential);
    const struct document *namesake = snapshot_find(broker->snapshot, &party_kind, username);
    if (credential_is_narrowed(credential) || !namesake || namesake->id != credential->owner)
        buffer_append_text(out, username);
}

static struct slice key_of(struct broker *broker, uint64_t party, struct slice realm,
                           struct slice id)
{
    struct buffer *key = &broker->key;
    key->length = 0;
    buffer_append_varint(key, party);
    buffer_append_sized(key, realm);
    buffer_append_slice(key, id);
    return buffer_slice(key);
}

struct session *session_find(struct broker *broker, uint64_t party, struct slice realm,
                             struct slice id)
{
    return map_find(&broker->sessions, key_of(broker, party, realm, id));
}

struct session *session_new(struct broker *broker, uint64_t party, struct slice realm,
                            struct slice id)
{
    struct session *session =
        map_add(&broker->sessions, key_of(broker, party, realm, id), sizeof *session);
    struct reader key = {.rest = map_key(session)};
    session->broker = broker;
    session->account = account_of(broker, reader_varint(&key));
    session->realm = reader_sized(&key);
    session->id = key.rest;
    session->number = ++broker->serials;
    session->entry.describe = describe_session;
    session->receipts_entry.describe = describe_receipts;
    inbox_start(&session->inbox, broker, INBOX_SESSION, session, party);
    broker->status.sessions++;
    return session;
}

static void stop_keeping(struct session *session)
{
    struct broker *broker = session->broker;
    journal_forget(broker, &session->entry,
                   &(struct log_record){.type = LOG_SESSION, .session = session->number});
    journal_forget(broker, &session->receipts_entry, NULL);
    for (struct subscription *each = map_first(&session->subscriptions); each;
         each = map_next(each))
        subscription_stop_keeping(each);
    session->account->kept_sessions--;
}

/* Only a new session can begin to be kept. */
void session_set_expiry(struct session *session, uint32_t expiry)
{
    if (session_is_kept(session) && expiry == 0)
        stop_keeping(session);
    if (!session_is_kept(session) && expiry > 0)
        session->account->kept_sessions++;
    session->expiry = expiry;
}

static void set_client(struct session *session, struct client *client)
{
    struct broker_status *status = &session->broker->status;
    int change = client ? 1 : -1;
    session->client = client;
    session->account->connections += change;
    status->connected += (uint64_t)change;
    status->connected_max = MAX(status->connected_max, status->connected);
    for (struct subscription *each = map_first(&session->subscriptions); each;
         each = map_next(each))
        subscription_attend(each, client != NULL);
    if (session->peer)
        peer_attend(session->peer, client != NULL);
    inbox_note_change(&session->inbox, true);
}

void session_set_credential(struct session *session, const struct document *credential)
{
    struct document *former = session->credential;
    session->credential = credential ? document_retain(credential) : NULL;
    if (session->credential != former)
        headcount_note_subscriptions(session);
    document_release(former);
}

void session_attach(struct session *session, struct client *client)
{
    DELIST(session->broker->timed, session, timed);
    will_discard(session);
    session_set_credential(session, client->credential);
    client->session = session;
    set_client(session, client);
    flight_resume_all(session);
}

void session_detach(struct session *session)
{
    seat_forget_client(session->client);
    headcount_forget_client(session->client);
    session->client->session = NULL;
    set_client(session, NULL);
    flight_suspend_all(session);
    greeting_forget_batch(session);
    inbox_park(&session->inbox);
    for (struct subscription *each = session->aside; each; each = each->next_aside) {
        if (inbox_is_attended(each->inbox))
            inbox_pump(each->inbox);
        else
            inbox_park(each->inbox);
    }
    session_await(session, session->broker->wall);
}

void session_await(struct session *session, int64_t left)
{
    struct broker *broker = session->broker;
    int64_t end = session->expiry == UINT32_MAX ? NEVER : left + session->expiry * SECOND;
    int64_t will_due = session->will ? left + session->will->delay * SECOND : NEVER;
    session->left = left;
    if (end <= broker->wall) {
        session_end(session);
        return;
    }
    if (will_due <= broker->wall)
        will_publish(session);
    int64_t deadline = session->will ? MIN(end, will_due) : end;
    broker->next_deadline = MIN(broker->next_deadline, deadline);
    if (deadline == NEVER)
        DELIST(broker->timed, session, timed);
    else
        ENLIST(broker->timed, session, timed);
}

void session_meet_deadlines(struct broker *broker)
{
    if (broker->wall < broker->next_deadline)
        return;
    broker->next_deadline = NEVER;
    struct session *next = NULL;
    for (struct session *session = broker->timed; session; session = next) {
        next = session->next_timed;
        session_await(session, session->left);
    }
}

void session_end(struct session *session)
{
    will_publish(session);
    session_free(session);
}

void session_free(struct session *session)
{
    struct broker *broker = session->broker;
    session_set_expiry(session, 0);
    will_discard(session);
    for (struct subscription *each; (each = map_first(&session->subscriptions));)
        subscription_remove(each);
    peer_free(session);
    session_set_credential(session, NULL);
    inbox_stop(&session->inbox);
    buffer_free(&session->receipts);
    DELIST(broker->timed, session, timed);
    broker->status.sessions--;
    map_remove(&broker->sessions, session);
}

void session_end_orphans(struct broker *broker)
{
    struct session *next = NULL;
    for (struct session *session = map_first(&broker->sessions); session; session = next) {
        next = map_next(session);
        if (session->account->is_gone && session->client)
            session_set_expiry(session, 0);
        else if (session->account->is_gone)
            session_free(session);
    }
}

void session_pump(struct session *session)
{
    inbox_pump(&session->inbox);
    for (struct subscription *each = session->aside; each; each = each->next_aside)
        inbox_pump(each->inbox);
}
