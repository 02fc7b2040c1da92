/* Inboxes: who is owed messages, and in which order their lanes are served. */
#include "broker/internal.h"

void inbox_start(struct inbox *inbox, struct broker *broker, enum inbox_kind kind,
                 struct session *session, uint64_t party)
{
    inbox->broker = broker;
    inbox->kind = kind;
    inbox->serial = ++broker->serials;
    inbox->session = session;
    inbox->party = party;
    inbox->entry.describe = describe_group;
    for (enum fetch_kind each = 0; each < FETCH_KINDS; each++)
        inbox->lanes[each] = (struct lane){.inbox = inbox, .kind = each};
    DL_APPEND(broker->inboxes, inbox);
}

void inbox_stop(struct inbox *inbox)
{
    for (enum fetch_kind each = 0; each < FETCH_KINDS; each++)
        lane_clear(&inbox->lanes[each]);
    queue_free(&inbox->flights);
    DL_DELETE(inbox->broker->inboxes, inbox);
}

/* Each party has its own groups. */
static struct slice group_key(struct broker *broker, uint64_t party, struct slice whole)
{
    broker->key.length = 0;
    buffer_append_varint(&broker->key, party);
    buffer_append_slice(&broker->key, whole);
    return buffer_slice(&broker->key);
}

struct inbox *inbox_find_group(struct broker *broker, uint64_t party, struct slice whole)
{
    return map_find(&broker->groups, group_key(broker, party, whole));
}

struct inbox *inbox_for(struct session *session, const struct wish *wish)
{
    struct broker *broker = session->broker;
    uint64_t party = session->account->party;
    if (wish->kind == INBOX_SESSION)
        return &session->inbox;
    if (wish->kind == INBOX_REPLAY) {
        struct inbox *replay = memory_new(1, sizeof *replay);
        inbox_start(replay, broker, INBOX_REPLAY, session, party);
        replay->since = wish->since;
        lane_rewind(&replay->lanes[FETCH_MESSAGES], LOG_START);
        lane_rewind(&replay->lanes[FETCH_READINGS], LOG_START);
        lane_rewind(&replay->lanes[FETCH_BUCKETS], LOG_START);
        /* Or a crash would leave it the position of a former one with the same filter. */
        inbox_note_change(replay, true);
        return replay;
    }
    struct inbox *group = inbox_find_group(broker, party, wish->whole);
    if (!group) {
        group = map_add(&broker->groups, group_key(broker, party, wish->whole), sizeof *group);
        inbox_start(group, broker, INBOX_GROUP, NULL, party);
    }
    return group;
}

void inbox_release(struct inbox *inbox)
{
    if (inbox->subscriptions || inbox->kind == INBOX_SESSION)
        return;
    inbox_stop(inbox);
    if (inbox->kind == INBOX_GROUP)
        map_remove(&inbox->broker->groups, inbox);
    else
        free(inbox);
}

bool inbox_is_attended(const struct inbox *inbox)
{
    return inbox->session ? inbox->session->client != NULL : inbox->attended > 0;
}

void inbox_park(struct inbox *inbox)
{
    struct lane *messages = &inbox->lanes[FETCH_MESSAGES];
    struct lane *readings = &inbox->lanes[FETCH_READINGS];
    struct lane *buckets = &inbox->lanes[FETCH_BUCKETS];
    /* A lane that is owed nothing stays live, and so learns where its first message is. */
    if (messages->is_behind || queue_length(&messages->waiting) > 0)
        lane_rewind(messages, lane_cursor(messages));
    /* But readings are not announced for those who are away. */
    if (inbox->want_readings > 0)
        lane_rewind(readings, lane_cursor(readings));
    if (inbox->want_feeds > 0)
        lane_rewind(buckets, lane_cursor(buckets));
    for (enum fetch_kind each = 0; each < FETCH_KINDS; each++)
        lane_clear(&inbox->lanes[each]);
}

void inbox_note_change(struct inbox *inbox, bool is_urgent)
{
    if (inbox->session ? session_is_kept(inbox->session) : inbox->kept > 0)
        journal_note(inbox->broker, inbox->session ? &inbox->session->entry : &inbox->entry,
                     is_urgent);
}

void inbox_pump(struct inbox *inbox)
{
    lane_pump(&inbox->lanes[FETCH_POSITIONS]);
    do
        lane_pump(&inbox->lanes[FETCH_MESSAGES]);
    while (inbox->kind == INBOX_SESSION && greeting_pump(inbox->session));
    lane_pump(&inbox->lanes[FETCH_READINGS]);
    lane_pump(&inbox->lanes[FETCH_BUCKETS]);
}
