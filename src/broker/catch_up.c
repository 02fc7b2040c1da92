/* Fetching for the lanes that are behind, until they are live again; and the gaps that they meet.
 */
#include "broker/internal.h"

#define FETCHES_MAX 64 /* from each source */
/* In the queues of all lanes. Past it, a lane gets a little at a time, and only what it can send.
 */
#define WAITING_BYTES_MAX (32 * MIB)
#define SMALL_FETCH_BYTES (16 * KIB)
#define GREETINGS_PER_FETCH 1024

bool catch_up_is_memory_short(const struct broker *broker)
{
    return broker->waiting_bytes > WAITING_BYTES_MAX;
}

static struct fetch_source *source_of(struct broker *broker, enum fetch_kind kind)
{
    return fetch_is_from_lake(kind) ? &broker->from_lake : &broker->from_log;
}

/* Of whatever QoS, so that what is fetched need not wait in memory. */
static bool could_send_any(const struct lane *lane)
{
    const struct inbox *inbox = lane->inbox;
    if (lane->kind != FETCH_POSITIONS && inbox->unsent > 0)
        return false;
    if (inbox->session)
        return send_has_room(inbox->session, 2);
    for (const struct subscription *each = inbox->subscriptions; each; each = each->next)
        if (send_has_room(each->session, 2))
            return flight_has_group_room(inbox);
    return false;
}

/* A crash could otherwise keep a replay's first flights without it, and so repeat them. */
static bool is_unsaved_replay(const struct inbox *inbox)
{
    return inbox->kind == INBOX_REPLAY && session_is_kept(inbox->session) &&
           (!inbox->subscriptions || inbox->subscriptions->entry.position == LOG_START);
}

static bool is_hungry(const struct lane *lane)
{
    const struct inbox *inbox = lane->inbox;
    size_t waiting = queue_length(&lane->waiting);
    bool has_more =
        lane->kind == FETCH_POSITIONS ? inbox->unsent > 0 && waiting == 0 : lane->is_behind;
    if (!has_more || lane->fetch || !inbox_is_attended(inbox) || is_unsaved_replay(inbox))
        return false;
    if (!catch_up_is_memory_short(inbox->broker))
        return waiting < LANE_WAITING_MAX / 2;
    return waiting == 0 && could_send_any(lane);
}

void catch_up_consider(struct lane *lane)
{
    if (is_hungry(lane))
        ENLIST(source_of(lane->inbox->broker, lane->kind)->hungry, lane, hungry);
}

void catch_up_cancel(struct lane *lane)
{
    if (lane->fetch)
        lane->fetch->lane = NULL;
    lane->fetch = NULL;
    DELIST(source_of(lane->inbox->broker, lane->kind)->hungry, lane, hungry);
}

static void ask_for_flights(struct fetch *fetch, const struct inbox *inbox)
{
    const struct flight *flights = QUEUE_ITEMS(&inbox->flights, struct flight);
    for (size_t i = 0; i < QUEUE_COUNT(&inbox->flights, struct flight); i++)
        if (flights[i].state == FLIGHT_UNSENT)
            buffer_append(&fetch->positions, &flights[i].position, sizeof(log_position));
}

static void ask_for_greetings(struct fetch *fetch, const struct greetings *greetings)
{
    size_t count = MIN(QUEUE_COUNT(&greetings->batch, log_position), GREETINGS_PER_FETCH);
    buffer_append(&fetch->positions, queue_front(&greetings->batch).data,
                  count * sizeof(log_position));
    buffer_append_sized(&fetch->filters, greetings->waiting->filter);
    fetch->from = *QUEUE_ITEMS(&greetings->batch, log_position);
}

/* Where a subscription's first message could be, or UINT64_MAX if it is owed none. */
static log_position start_of(const struct subscription *subscription, const struct lane *lane)
{
    const struct inbox *inbox = lane->inbox;
    if (!subscription_wants(subscription, lane->kind))
        return UINT64_MAX;
    if (inbox->kind == INBOX_REPLAY)
        return lane->kind == FETCH_BUCKETS && inbox->since ? fetch_position_at(inbox->since)
                                                           : LOG_START;
    if (lane->kind == FETCH_BUCKETS)
        return subscription_awaits_buckets(subscription) ? subscription_first_closing(subscription)
                                                         : UINT64_MAX;
    return subscription->end > lane->next ? subscription->start : UINT64_MAX;
}

/* Where the first message that is owed could be, or UINT64_MAX if none is. Adds to `filters`,
 * unless that is NULL. */
static log_position find_owed(const struct lane *lane, struct buffer *filters)
{
    const struct inbox *inbox = lane->inbox;
    log_position from = UINT64_MAX;
    for (const struct subscription *each = inbox->subscriptions; each; each = each->next) {
        log_position start = start_of(each, lane);
        if (start == UINT64_MAX)
            continue;
        /* A group's members all have the same. */
        if (filters && (inbox->kind != INBOX_GROUP || from == UINT64_MAX))
            buffer_append_sized(filters, each->filter);
        from = MIN(from, start);
    }
    return MAX(from, lane->next);
}

/* These only spare the search some work: rights are judged at delivery. */
static void narrow(struct fetch *fetch, const struct inbox *inbox)
{
    if (!rights_is_admin(inbox->party))
        fetch->party = rights_party_of(inbox->party);
    if (inbox->kind != INBOX_REPLAY)
        fetch->qos_min = session_qos_for(inbox->session, 0) == 0;
    else if (fetch->kind == FETCH_BUCKETS)
        fetch->late_since = inbox->subscriptions->began;
    else if (fetch->from < inbox->subscriptions->start)
        fetch->since = inbox->since;
}

/* False if that leaves nothing to ask for. */
static bool choose_shares(struct fetch *fetch, struct lane *lane)
{
    const struct inbox *inbox = lane->inbox;
    bool are_coarse = lane->kind == FETCH_BUCKETS;
    fetch->omits_streams = inbox->kind == INBOX_REPLAY;
    feed_select(inbox, buffer_slice(&fetch->filters), are_coarse, &fetch->shares);
    if (!are_coarse)
        return true;
    fetch->until = closing_horizon(inbox->broker);
    if (fetch->shares.count > 0 && fetch->from < fetch->until)
        return true;
    lane->next = MAX(lane->next, fetch->until);
    return false;
}

static void free_fetch(struct fetch *fetch)
{
    share_list_free(&fetch->shares);
    buffer_free(&fetch->positions);
    buffer_free(&fetch->filters);
    buffer_free(&fetch->records);
    free(fetch);
}

/* NULL if it turns out that nothing is owed. */
static struct fetch *make_fetch(struct lane *lane)
{
    struct inbox *inbox = lane->inbox;
    struct fetch *fetch = memory_new(1, sizeof *fetch);
    fetch->kind = lane->kind;
    fetch->asked_at = inbox->broker->log.end;
    if (inbox->kind != INBOX_GROUP && inbox->session->peer)
        inbox->broker->status.awaited = fetch->asked_at; /* only what is synced can be read */
    fetch->bytes_max =
        catch_up_is_memory_short(inbox->broker) ? SMALL_FETCH_BYTES : LANE_WAITING_MAX;
    if (lane->kind == FETCH_POSITIONS) {
        ask_for_flights(fetch, inbox);
    } else if (lane->kind == FETCH_GREETINGS) {
        ask_for_greetings(fetch, &inbox->session->greetings);
    } else {
        fetch->from = find_owed(lane, &fetch->filters);
        narrow(fetch, inbox);
    }
    if ((fetch->positions.length > 0 || fetch->filters.length > 0) &&
        (!fetch_is_from_lake(lane->kind) || choose_shares(fetch, lane)))
        return fetch;
    free_fetch(fetch);
    return NULL;
}

static struct fetch *next_from(struct fetch_source *source)
{
    while (source->hungry && source->fetches < FETCHES_MAX) {
        struct lane *lane = source->hungry;
        DELIST(source->hungry, lane, hungry);
        if (!is_hungry(lane) || feed_is_paused(lane))
            continue;
        lane->fetch = make_fetch(lane);
        if (lane->fetch) {
            lane->fetch->lane = lane;
            source->fetches++;
            return lane->fetch;
        }
        lane->is_behind = false;
        inbox_pump(lane->inbox);
    }
    return NULL;
}

struct fetch *broker_next_fetch(struct broker *broker)
{
    struct fetch *fetch = next_from(&broker->from_log);
    fetch = fetch ? fetch : closing_next_fetch(broker);
    return fetch ? fetch : next_from(&broker->from_lake);
}

/* A greeting that is no longer retained has only been superseded, and a message that neither
 * trimming nor damage can have taken has been erased. */
static bool is_lost(const struct inbox *inbox, struct log_record record)
{
    const struct log_status *log = &inbox->broker->log;
    if (record.type != LOG_REDACTED || retained_find(inbox->broker, record.position, &record) ||
        (record.position >= log->oldest && log->damaged_ranges == 0))
        return false;
    const struct flight *flight = flight_find_unsent(inbox, record.position);
    return flight && !flight->is_greeting;
}

static void report_lost_flights(const struct fetch *fetch)
{
    log_position from = UINT64_MAX;
    log_position until = LOG_START;
    struct reader reader = {.rest = buffer_slice(&fetch->records)};
    for (struct log_record record; log_record_unpack(&reader, &record);) {
        if (is_lost(fetch->lane->inbox, record)) {
            from = MIN(from, record.position);
            until = MAX(until, LOG_AFTER(record.position));
        }
    }
    if (from < until)
        post_gap(fetch->lane->inbox, from, until);
}

static void advance(struct lane *lane, const struct fetch *fetch)
{
    /* A replay starts with whatever is oldest. */
    if (fetch->from != LOG_START && fetch->start > MAX(fetch->from, lane->gap_end))
        post_gap(lane->inbox, fetch->from, fetch->start);
    lane->next = MAX(lane->next, fetch->end);
    lane->is_behind =
        lane->kind != FETCH_GREETINGS && (!fetch->is_complete || lane->next < lane->skipped_end);
    inbox_note_change(lane->inbox, false);
}

/* Several lanes can have fetched for the same room. */
static void give_back_if_stuck(struct lane *lane)
{
    if (!catch_up_is_memory_short(lane->inbox->broker) || queue_length(&lane->waiting) == 0 ||
        could_send_any(lane))
        return;
    if (lane->kind == FETCH_POSITIONS)
        lane_clear(lane);
    else if (lane->kind == FETCH_MESSAGES) /* readings can share a position with some just sent */
        lane_rewind(lane, lane_cursor(lane));
}

/* What was logged after a new consent must be read by the view that has it. */
static void keep_only_older(struct fetch *fetch)
{
    log_position end = MAX(fetch->asked_at, fetch->from);
    struct reader reader = {.rest = buffer_slice(&fetch->records)};
    size_t dropped = reader.rest.length;
    for (struct log_record record; log_record_unpack(&reader, &record) && record.position < end;)
        dropped = reader.rest.length;
    fetch->records.length -= dropped;
    fetch->is_complete &= fetch->end <= end;
    fetch->end = MIN(fetch->end, end);
}

static void take_answer(struct lane *lane, struct fetch *fetch)
{
    if (fetch->is_outdated)
        keep_only_older(fetch);
    if (lane->kind == FETCH_POSITIONS)
        report_lost_flights(fetch);
    else
        advance(lane, fetch);
    buffer_append_slice(&lane->waiting.bytes, buffer_slice(&fetch->records));
    lane->inbox->broker->waiting_bytes += fetch->records.length;
    catch_up_cancel(lane);
    inbox_pump(lane->inbox);
    give_back_if_stuck(lane);
}

void broker_fetched(struct broker *broker, struct fetch *fetch)
{
    if (fetch->lane)
        take_answer(fetch->lane, fetch);
    else if (fetch == broker->feeds.closing)
        closing_announce(broker, fetch);
    broker_abandon_fetch(broker, fetch);
}

void broker_abandon_fetch(struct broker *broker, struct fetch *fetch)
{
    if (fetch->lane)
        fetch->lane->fetch = NULL;
    if (fetch == broker->feeds.closing)
        broker->feeds.closing = NULL;
    source_of(broker, fetch->kind)->fetches--;
    free_fetch(fetch);
}

/* Once for each absence. If the gap has grown by the time that it reads on, it is told again. */
void catch_up_note_overtaken(struct broker *broker, bool reports)
{
    for (struct inbox *inbox = broker->inboxes; inbox; inbox = inbox->next) {
        struct lane *lane = &inbox->lanes[FETCH_MESSAGES];
        if (!lane->is_behind || lane->fetch || lane->next == LOG_START ||
            lane->gap_end > lane->next)
            continue;
        log_position from = find_owed(lane, NULL);
        if (from >= broker->log.oldest)
            continue;
        lane->gap_end = reports ? broker->log.oldest : LOG_AFTER(from);
        if (reports)
            post_gap(inbox, from, broker->log.oldest);
    }
}
