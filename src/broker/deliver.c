/* Who gets a message, and on what terms. Whether it is live, queued, replayed or sent again, rights
 * are judged here, at the moment of delivery. */
#include "broker/internal.h"

static bool is_echo(const struct subscription *subscription, const struct log_record *message)
{
    return subscription->no_local && message->session == subscription->session->number;
}

/* A client gets one copy, on the most generous terms of its subscriptions. Leaves out those that
 * start after `begun`, and returns false if that leaves none. */
static bool merge_terms(const struct run *run, const struct log_record *message, log_position begun,
                        struct terms *terms)
{
    struct inbox *inbox = run->subscriptions[0]->inbox;
    struct buffer *identifiers = &inbox->broker->identifiers;
    bool is_wanted = false;
    identifiers->length = 0;
    *terms =
        (struct terms){.group = inbox->kind == INBOX_GROUP ? inbox : NULL, .source = inbox->serial};
    for (size_t i = 0; i < run->count; i++) {
        const struct subscription *each = run->subscriptions[i];
        if (is_echo(each, message) || (each->start > begun && inbox->kind == INBOX_SESSION))
            continue;
        is_wanted = true;
        terms->qos = MAX(terms->qos, MIN(each->qos, session_qos_for(inbox->session, message->qos)));
        terms->retain |= message->retain && each->retain_as_published;
        subscription_append_identifier(each, identifiers);
    }
    terms->identifiers = buffer_slice(identifiers);
    return is_wanted;
}

static bool is_bucket(const struct log_record *message)
{
    return feed_has(message) && message->reference == FETCH_BUCKETS;
}

/* A replay's history has the late readings that came before it began. */
static bool is_bucket_owed(const struct subscription *subscription, const struct log_record *bucket)
{
    if (subscription->inbox->kind == INBOX_REPLAY)
        return bucket->time == 0 || bucket->time >= subscription->began;
    return subscription_awaits_buckets(subscription) &&
           bucket->position >= subscription_first_closing(subscription);
}

/* Whether it must wait for them rather than be dropped. */
static bool is_owed(const struct run *run, const struct log_record *message, bool is_live)
{
    if (is_bucket(message)) {
        bool is_due = false;
        for (size_t i = 0; i < run->count; i++)
            is_due |= is_bucket_owed(run->subscriptions[i], message);
        return is_due;
    }
    const struct inbox *inbox = run->subscriptions[0]->inbox;
    if (inbox->kind == INBOX_REPLAY)
        return !is_echo(run->subscriptions[0], message);
    for (size_t i = 0; session_qos_for(inbox->session, message->qos) > 0 && i < run->count; i++) {
        const struct subscription *each = run->subscriptions[i];
        bool is_within =
            (is_live || message->position >= each->start) && message->position < each->end;
        if (is_within && !is_echo(each, message))
            return true;
    }
    return false;
}

/* What was sent before a reconnection goes before anything new. */
static bool can_take(const struct session *session, uint8_t qos)
{
    return session->inbox.unsent == 0 && send_has_room(session, qos);
}

/* The next of a group's members that can take it, or an empty run. */
static struct run choose_member(const struct run *members, const struct log_record *message,
                                bool is_lossy)
{
    struct inbox *group = members->subscriptions[0]->inbox;
    if (!is_lossy && !flight_has_group_room(group))
        return (struct run){0};
    for (size_t tries = 0; tries < members->count; tries++) {
        struct subscription *const *member =
            &members->subscriptions[group->turn++ % members->count];
        const struct session *session = (*member)->session;
        if (is_lossy ? send_has_lossy_room(session)
                     : can_take(session, MIN((*member)->qos, message->qos)))
            return (struct run){member, 1};
    }
    return (struct run){0};
}

static void deliver_lossy(struct run run, const struct log_record *message)
{
    struct inbox *inbox = run.subscriptions[0]->inbox;
    struct terms terms;
    if (!inbox_is_attended(inbox))
        return;
    if (inbox->kind == INBOX_GROUP)
        run = choose_member(&run, message, true);
    if (run.count == 0)
        inbox->broker->status.dropped++;
    else if (merge_terms(&run, message, UINT64_MAX, &terms))
        send_lossy(run.subscriptions[0]->session, message, &terms);
}

/* A reading is announced some time after it is logged, and may by then have been a greeting. */
static bool is_news(const struct run *run, const struct log_record *message)
{
    for (size_t i = 0; i < run->count; i++) {
        const struct subscription *each = run->subscriptions[i];
        if (message->position >=
            (is_bucket(message) ? subscription_first_closing(each) : each->start))
            return true;
    }
    return false;
}

static void deliver_to_feed(struct run run, const struct log_record *message)
{
    struct inbox *inbox = run.subscriptions[0]->inbox;
    struct lane *lane = &inbox->lanes[message->reference];
    enum feed_verdict verdict = feed_judge(inbox, message);
    if (!is_owed(&run, message, false)) {
        if (verdict == FEED_CURRENT && inbox->kind != INBOX_REPLAY && is_news(&run, message))
            deliver_lossy(run, message);
    } else if (verdict == FEED_CURRENT) {
        lane_offer(lane, &run, message);
    } else if (verdict == FEED_STALE) {
        lane_miss(lane, message->position);
    }
}

void deliver(const struct route *route, const struct log_record *message)
{
    for (size_t i = 0; i < route->count;) {
        struct run run = route_run_at(route, i);
        struct inbox *inbox = run.subscriptions[0]->inbox;
        i += run.count;
        /* A will can have waited for the log while its topic changed hands. */
        if (message->party != route->owner.party &&
            !route_may_receive(route, inbox->party, message))
            continue;
        if (feed_has(message))
            deliver_to_feed(run, message);
        else if (is_owed(&run, message, true))
            lane_offer(&inbox->lanes[route->source], &run, message);
        else
            deliver_lossy(run, message);
    }
}

void deliver_privately(const struct route *route, const struct log_record *message)
{
    for (size_t i = 0; i < route->count;) {
        struct run run = route_run_at(route, i);
        i += run.count;
        if (run.subscriptions[0]->inbox->party == message->party)
            deliver_lossy(run, message);
    }
}

static bool hand_over(struct run run, const struct log_record *message, log_position begun)
{
    const struct inbox *inbox = run.subscriptions[0]->inbox;
    if (inbox->kind == INBOX_GROUP)
        run = choose_member(&run, message, false);
    if (run.count == 0)
        return false;
    struct session *session = run.subscriptions[0]->session;
    struct terms terms;
    merge_terms(&run, message, begun, &terms);
    if (!can_take(session, terms.qos) ||
        (inbox->kind == INBOX_SESSION && greeting_precedes(session, message->position)))
        return false;
    send_paced(session, message, &terms);
    return true;
}

/* A group's unfinished messages go before new ones. */
static bool has_unfinished(const struct inbox *inbox)
{
    return inbox->kind == INBOX_GROUP && inbox->unsent > 0;
}

bool deliver_live(const struct run *run, const struct log_record *message)
{
    return !has_unfinished(run->subscriptions[0]->inbox) && hand_over(*run, message, UINT64_MAX);
}

/* The inbox's subscriptions that may have a stored message now. */
static struct run run_for(struct inbox *inbox, const struct log_record *message)
{
    const struct route *route = route_of_message(inbox->broker, message);
    if (!route || !route_may_receive(route, inbox->party, message) ||
        send_is_expired(inbox->broker, message) || feed_judge(inbox, message) != FEED_CURRENT)
        return (struct run){0};
    return route_run_of(route, inbox);
}

static bool redistribute(struct inbox *group, struct flight *flight, struct log_record message)
{
    struct run run = run_for(group, &message);
    message.qos = flight->qos;
    if (run.count > 0 && !hand_over(run, &message, UINT64_MAX))
        return false;
    flight_remove(group, flight);
    return true;
}

/* The session's subscriptions that it came by, if they are still there. */
static struct run run_of_flight(const struct route *route, const struct session *session,
                                const struct flight *flight)
{
    struct run run = route_run_of(route, flight->group ? flight->group : &session->inbox);
    for (size_t i = 0; flight->group && i < run.count; i++)
        if (run.subscriptions[i]->session == session)
            return (struct run){run.subscriptions + i, 1};
    if (flight->group)
        return (struct run){0};
    for (struct subscription *each = session->aside; each && run.count == 0;
         each = each->next_aside)
        if (each->inbox->kind == INBOX_REPLAY)
            run = route_run_of(route, each->inbox);
    return run;
}

/* It was begun, so it goes on even if it has expired or its subscription is gone. */
static bool resend(struct session *session, struct flight *flight, const struct log_record *message)
{
    if (!send_has_room(session, 1))
        return false;
    const struct route *route = route_of_message(session->broker, message);
    if (!route || !send_may_receive(session, route, message)) {
        flight_settle(session, flight, false);
        return true;
    }
    struct run run = run_of_flight(route, session, flight);
    struct terms terms = {0};
    if (run.count > 0)
        merge_terms(&run, message, UINT64_MAX, &terms);
    terms.qos = flight->qos;
    terms.retain = flight->retain;
    terms.is_greeting = flight->is_greeting;
    flight_settle(session, flight, send_again(session, message, &terms, flight->id));
    return true;
}

bool deliver_waiting(const struct lane *lane, const struct log_record *message)
{
    struct inbox *inbox = lane->inbox;
    if (lane->kind == FETCH_POSITIONS) {
        struct flight *flight = flight_find_unsent(inbox, message->position);
        struct log_record whole = *message;
        if (message->type == LOG_REDACTED)
            retained_find(inbox->broker, message->position, &whole);
        return !flight || (inbox->session ? resend(inbox->session, flight, &whole)
                                          : redistribute(inbox, flight, whole));
    }
    if (lane->kind == FETCH_GREETINGS)
        return greeting_send_reading(inbox->session, message);
    struct run run = run_for(inbox, message);
    return run.count == 0 || !is_owed(&run, message, false) ||
           (!has_unfinished(inbox) && hand_over(run, message, message->position));
}
