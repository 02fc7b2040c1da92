/* Retained messages on their way to a new subscription. They take their place among the session's
 * other messages: after those that were logged before it subscribed, and before the rest.
 *
 * A session is greeted for one subscription at a time, in the order of the messages' positions, so
 * two numbers say how far it has got. Only while its client is there does it hold more: a batch of
 * the next positions.
 *
 * A feed has no retained messages of its own. It is greeted with the readings that came from its
 * streams' retained messages, which are fetched from the lake through a lane. */
#include "broker/internal.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

/* The second is for when all batches together have GREETINGS_MAX. */
#define BATCH_MAX 131072
#define SMALL_BATCH_MAX 1024
#define GREETINGS_MAX 4000000
/* After looking at this many nodes of the tree, further searches with wildcards wait for another
 * turn. */
#define TURN_NODES_MAX 20000

#define ALL_GREETED UINT64_MAX

static size_t batch_count(const struct session *session)
{
    return QUEUE_COUNT(&session->greetings.batch, log_position);
}

void greeting_forget_batch(struct session *session)
{
    session->broker->batched_greetings -= batch_count(session);
    queue_free(&session->greetings.batch);
    struct lane *lane = &session->inbox.lanes[FETCH_GREETINGS];
    lane_clear(lane);
    lane->is_behind = false;
    lane->next = LOG_START;
    DELIST(session->broker->unsearched, session, unsearched);
}

void greeting_cancel(struct subscription *subscription)
{
    struct session *session = subscription->session;
    if (session->greetings.waiting == subscription)
        greeting_forget_batch(session);
    DELIST(session->greetings.waiting, subscription, ungreeted);
}

void greeting_ask(struct subscription *subscription)
{
    struct session *session = subscription->session;
    greeting_cancel(subscription);
    subscription->greeting_number = ++session->greetings.asked;
    subscription->greeting_due = session->broker->log.end;
    ENLIST(session->greetings.waiting, subscription, ungreeted);
}

void greeting_repeat(struct session *session, uint64_t number)
{
    if (session->greetings.repeated == number)
        return;
    session->greetings.repeated = number;
    for (struct subscription *each = map_first(&session->subscriptions); each;
         each = map_next(each)) {
        if (each->greeting_number != number)
            continue;
        greeting_ask(each);
        if (session_is_kept(session))
            journal_note(session->broker, &each->entry, true);
    }
}

static int compare_numbers(const struct subscription *a, const struct subscription *b)
{
    return COMPARE(a->greeting_number, b->greeting_number);
}

void greeting_restore(struct session *session)
{
    struct greetings *greetings = &session->greetings;
    greetings->asked = greetings->number;
    for (struct subscription *each = map_first(&session->subscriptions); each;
         each = map_next(each)) {
        greetings->asked = MAX(greetings->asked, each->greeting_number);
        if (each->greeting_number > 0 &&
            each->greeting_number >= greetings->number + (greetings->next == ALL_GREETED))
            ENLIST(greetings->waiting, each, ungreeted);
    }
    DL_SORT2(greetings->waiting, compare_numbers, prev_ungreeted, next_ungreeted);
}

bool greeting_precedes(const struct session *session, log_position position)
{
    return session->greetings.waiting && session->greetings.waiting->greeting_due <= position;
}

/* One that is newer than the subscription is queued for it anyway, unless that is at QoS 0. */
static void add_to_batch(void *context, void *value)
{
    struct session *session = context;
    struct greetings *greetings = &session->greetings;
    const struct retained *retained = value;
    bool is_queued = retained->origin >= greetings->waiting->greeting_due &&
                     MIN(session_qos_for(session, retained->qos), greetings->waiting->qos) > 0;
    if (retained->origin >= greetings->next && !is_queued &&
        rights_may_use(session->account->party, (struct topic_owner){retained->party, true}))
        buffer_append(&greetings->batch.bytes, &retained->origin, sizeof retained->origin);
}

/* Whose it is does not matter: only the readings that a view admits come of it. */
static void add_origin_to_batch(void *context, void *value)
{
    struct greetings *greetings = context;
    const struct retained *retained = value;
    if (retained->origin >= greetings->next && retained->origin < greetings->waiting->greeting_due)
        buffer_append(&greetings->batch.bytes, &retained->origin, sizeof retained->origin);
}

static void search_for_feeds(struct session *session)
{
    struct broker *broker = session->broker;
    struct buffer filters = {0};
    struct share_list shares = {0};
    struct map searched = {0};
    buffer_append_sized(&filters, session->greetings.waiting->filter);
    feed_select(&session->inbox, buffer_slice(&filters), false, &shares);
    for (size_t i = 0; i < shares.count; i++) {
        const struct share *share = shares.shares[i]->spec;
        const struct document *stream =
            snapshot_find(broker->snapshot, &stream_kind, share->view->stream_name);
        const char *filter = stream ? stream_filter(stream) : NULL;
        if (!filter || map_find(&searched, slice_of(filter)))
            continue;
        map_add(&searched, slice_of(filter), 0);
        broker->turn_nodes += topic_tree_search(broker->retained_topics, slice_of(filter),
                                                add_origin_to_batch, &session->greetings);
    }
    map_clear(&searched);
    share_list_free(&shares);
    buffer_free(&filters);
}

static int compare_positions(const void *first, const void *second)
{
    log_position a = *(const log_position *)first;
    log_position b = *(const log_position *)second;
    return COMPARE(a, b);
}

static void fill_batch(struct session *session)
{
    struct broker *broker = session->broker;
    struct greetings *greetings = &session->greetings;
    struct buffer *bytes = &greetings->batch.bytes;
    if (greetings->number != greetings->waiting->greeting_number)
        greetings->next = LOG_START;
    greetings->number = greetings->waiting->greeting_number;
    if (readership_is_feed_filter(greetings->waiting->filter))
        search_for_feeds(session);
    else
        broker->turn_nodes += topic_tree_search(broker->retained_topics, greetings->waiting->filter,
                                                add_to_batch, session);

    size_t found = batch_count(session);
    size_t count =
        MIN(found, broker->batched_greetings < GREETINGS_MAX ? BATCH_MAX : SMALL_BATCH_MAX);
    if (found > 1)
        qsort(bytes->data, found, sizeof(log_position), compare_positions);
    if (count < found) {
        bytes->capacity = bytes->length = count * sizeof(log_position);
        bytes->data = memory_resize(bytes->data, bytes->length, 1);
    }
    greetings->is_last_batch = count == found;
    broker->batched_greetings += count;
}

static struct terms terms_of(const struct subscription *subscription, uint8_t qos)
{
    struct buffer *identifiers = &subscription->session->broker->identifiers;
    identifiers->length = 0;
    subscription_append_identifier(subscription, identifiers);
    return (struct terms){MIN(subscription->qos, qos), true, buffer_slice(identifiers),
                          .is_greeting = true, .source = subscription->greeting_number};
}

/* False if it has to wait for room. */
static bool greet_with(const struct subscription *subscription, const struct log_record *message)
{
    struct session *session = subscription->session;
    struct terms terms = terms_of(subscription, session_qos_for(session, message->qos));
    if (!send_has_room(session, terms.qos))
        return false;
    if (!send_is_expired(session->broker, message) &&
        (!session->peer || wants_greeting(session->peer, message->topic)) &&
        send_may_receive(session, route_of_message(session->broker, message), message))
        send_paced(session, message, &terms);
    return true;
}

/* These are few and small, so they need no batch. */
static void greet_with_statistic(void *context, const struct log_record *message)
{
    const struct subscription *subscription = context;
    struct session *session = subscription->session;
    if (topic_matches(subscription->filter, message->topic) &&
        send_may_receive(session, route_of_message(session->broker, message), message)) {
        struct terms terms = terms_of(subscription, 0);
        send_lossy(session, message, &terms);
    }
}

static void pass_before(struct session *session, log_position end)
{
    struct greetings *greetings = &session->greetings;
    while (batch_count(session) > 0 && *QUEUE_ITEMS(&greetings->batch, log_position) < end) {
        greetings->next = LOG_AFTER(*QUEUE_ITEMS(&greetings->batch, log_position));
        queue_take(&greetings->batch, sizeof end);
        session->broker->batched_greetings--;
    }
}

bool greeting_send_reading(struct session *session, const struct log_record *message)
{
    struct log_record origin;
    pass_before(session, message->position);
    return !retained_find(session->broker, message->position, &origin) ||
           send_is_expired(session->broker, &origin) ||
           greet_with(session->greetings.waiting, message);
}

/* False if some of it has to wait for room, or for the lake. */
static bool send_readings(struct session *session)
{
    struct lane *lane = &session->inbox.lanes[FETCH_GREETINGS];
    lane_pump(lane);
    if (queue_length(&lane->waiting) > 0)
        return false;
    pass_before(session, lane->next);
    lane->is_behind = batch_count(session) > 0;
    catch_up_consider(lane);
    return !lane->is_behind;
}

/* False if some of it has to wait for room. */
static bool send_batch(struct session *session)
{
    struct greetings *greetings = &session->greetings;
    while (batch_count(session) > 0) {
        log_position origin = *QUEUE_ITEMS(&greetings->batch, log_position);
        struct log_record message;
        if (retained_find(session->broker, origin, &message) &&
            !greet_with(greetings->waiting, &message))
            return false;
        pass_before(session, LOG_AFTER(origin));
    }
    return true;
}

static void finish(struct session *session)
{
    struct subscription *subscription = session->greetings.waiting;
    if (topic_is_reserved(subscription->filter))
        statistics_each(session->broker, greet_with_statistic, subscription);
    session->greetings.next = ALL_GREETED;
    greeting_cancel(subscription);
    inbox_note_change(&session->inbox, false);
}

static bool is_due(const struct session *session)
{
    return session->greetings.waiting && session->inbox.unsent == 0 && send_has_room(session, 0) &&
           greeting_precedes(session, lane_cursor(&session->inbox.lanes[FETCH_MESSAGES]));
}

/* False if it must wait for another turn. */
static bool search(struct session *session)
{
    struct broker *broker = session->broker;
    bool has_wildcard = topic_name_problem(session->greetings.waiting->filter) != NULL;
    bool is_wide = has_wildcard || readership_is_feed_filter(session->greetings.waiting->filter);
    if (is_wide && broker->turn_nodes > TURN_NODES_MAX) {
        ENLIST(broker->unsearched, session, unsearched);
        return false;
    }
    fill_batch(session);
    return true;
}

bool greeting_pump(struct session *session)
{
    if (!is_due(session) || (batch_count(session) == 0 && !search(session)))
        return false;
    bool is_feeds = readership_is_feed_filter(session->greetings.waiting->filter);
    if (!(is_feeds ? send_readings(session) : send_batch(session)))
        return false;
    if (session->greetings.is_last_batch)
        finish(session);
    return true;
}

/* Whoever is put off again goes to the back, so one client's many searches delay others little. */
bool greeting_begin_turn(struct broker *broker)
{
    broker->turn_nodes = 0;
    while (broker->unsearched && broker->turn_nodes <= TURN_NODES_MAX) {
        struct session *session = broker->unsearched;
        DELIST(broker->unsearched, session, unsearched);
        session_pump(session);
    }
    return broker->unsearched != NULL;
}
