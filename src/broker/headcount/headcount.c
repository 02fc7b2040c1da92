/* The counts, and the messages that move them. */
#include "access/party.h"
#include "base/clock.h"
#include "broker/headcount/condition.h"
#include "broker/headcount/parts.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

#include <assert.h>

#define DEFAULT_WINDOW (10 * SECOND)

struct headcount *headcount_new(struct broker *broker)
{
    struct headcount *headcount = memory_new(1, sizeof *headcount);
    headcount->broker = broker;
    headcount->generation = 1;
    headcount->tree = topic_tree_new();
    return headcount;
}

void headcount_free(struct headcount *headcount)
{
    while (headcount->supplies)
        supply_free(headcount, headcount->supplies);
    for (size_t i = 0; i < HEADCOUNT_METRICS; i++)
        free(headcount->counts[i].each);
    audience_forget_all(headcount);
    topic_tree_free(headcount->tree);
    free(headcount->found.each);
    content_free(&headcount->content);
    buffer_free(&headcount->key);
    buffer_free(&headcount->filter);
    free(headcount);
}

static void take_place(struct counts *counts, struct count *count)
{
    while (count->place < counts->count && counts->each[count->place])
        count->place++;
    if (count->place == counts->count)
        ARRAY_PUSH(counts->each, counts->count, counts->capacity, NULL);
    counts->each[count->place] = count;
}

struct count *headcount_open(struct broker *broker, const struct question *question)
{
    assert(question->metric < HEADCOUNT_METRICS);
    struct count *count = memory_new(1, sizeof *count);
    count->headcount = broker->headcount;
    count->question = question;
    count->metric = question->metric;
    take_place(&count->headcount->counts[count->metric], count);
    if (count->metric == METRIC_SUBSCRIBERS) {
        subscribers_open(count);
        return count;
    }
    count->criterion = question->where ? criterion_new(question->where) : NULL;
    audience_add_count(count);
    if (count->metric == METRIC_PUBLISHERS)
        publishers_open(count);
    else
        rate_start(&count->rate, question->window ? question->window : DEFAULT_WINDOW,
                   broker->steady);
    return count;
}

void headcount_close(struct count *count)
{
    if (!count)
        return;
    struct counts *counts = &count->headcount->counts[count->metric];
    counts->each[count->place] = NULL;
    while (counts->count > 0 && !counts->each[counts->count - 1])
        counts->count--;
    if (count->metric != METRIC_SUBSCRIBERS)
        audience_remove_count(count);
    criterion_free(count->criterion);
    free(count);
}

double headcount_read(struct count *count, int64_t *due)
{
    if (count->metric == METRIC_PUBLISH_RATE || count->metric == METRIC_DELIVERY_RATE)
        return rate_read(&count->rate, count->headcount->broker->steady, due);
    if (count->metric == METRIC_SUBSCRIBERS)
        subscribers_update(count, due);
    return (double)count->heads;
}

/* A position names one ordinary message, so that is read once for its publisher and all its
 * subscribers. The readings of streams and feeds can share one. */
void headcount_present(struct headcount *headcount, const struct log_record *message)
{
    struct content *content = &headcount->content;
    log_position position = topic_is_hidden(message->topic) ? LOG_START : message->position;
    bool is_same = position != LOG_START && position == headcount->content_position;
    bool was_read = content->is_read;
    content_begin(content, message->topic, message->client, message->payload);
    content->is_read = is_same && was_read;
    headcount->content_serial += !is_same;
    headcount->content_position = position;
}

bool count_admits(struct count *count)
{
    struct headcount *headcount = count->headcount;
    if (!count->criterion)
        return true;
    if (count->judged != headcount->content_serial) {
        count->judged = headcount->content_serial;
        /* In a feed's record, the client's place has the device's true name. */
        headcount->content.hides_client =
            count->question->is_foreign || topic_is_reserved(headcount->content.topic);
        count->was_met = criterion_is_met(count->criterion, &headcount->content);
    }
    return count->was_met;
}

static void refresh(struct headcount *headcount, struct headcount_hint *hint, struct slice topic)
{
    if (hint->generation == headcount->generation)
        return;
    const struct audience *audience = audience_find(headcount, topic);
    *hint = (struct headcount_hint){.generation = headcount->generation, .audience = audience};
}

void headcount_note_message(struct client *client, struct headcount_hint *hint,
                            const struct log_record *message)
{
    struct broker *broker = client->broker;
    refresh(broker->headcount, hint, message->topic);
    if (hint->client != client->number && !session_is_hub(client->session)) {
        hint->client = client->number;
        hint->topic = supply_remember(supply_of(client), message->topic, message->party);
    }
    bool is_publisher = hint->client == client->number;
    if (is_publisher && hint->topic)
        supplied_keep(broker->headcount, hint->topic, message->payload);
    const struct audience *audience = hint->audience;
    if (!audience)
        return;
    if (audience->has_conditions)
        headcount_present(broker->headcount, message);
    for (size_t i = 0; i < audience->publishing; i++) {
        struct count *count = audience->each[i];
        if (count->metric == METRIC_PUBLISH_RATE) {
            if (count_admits(count))
                rate_add(&count->rate, broker->steady);
        } else if (is_publisher && !marks_have(&client->supply->by_message, count->place) &&
                   count_admits(count)) {
            publishers_add(count, client->supply);
        }
    }
}

void headcount_note_announcement(struct client *client, const struct log_record *message)
{
    struct headcount *headcount = client->broker->headcount;
    if (session_is_hub(client->session))
        return;
    struct supply *supply = supply_of(client);
    struct supplied *supplied = supply_remember(supply, message->topic, message->party);
    bool has_sample = message->payload.length > 0;
    if (supplied && has_sample)
        supplied_keep(headcount, supplied, message->payload);
    const struct audience *audience = audience_find(headcount, message->topic);
    headcount_present(headcount, message);
    for (size_t i = 0; audience && i < audience->publishing; i++) {
        struct count *count = audience->each[i];
        if (count->metric == METRIC_PUBLISHERS && (has_sample || !count->criterion) &&
            count_admits(count))
            publishers_add(count, supply);
    }
}

void headcount_note_delivery(const struct session *session, const struct log_record *message)
{
    struct broker *broker = session->broker;
    if (broker->headcount->counts[METRIC_DELIVERY_RATE].count == 0)
        return;
    const struct route *route = route_recall(broker, message->topic);
    struct headcount_hint spare = {0};
    struct headcount_hint *hint = route ? route_hint(route) : &spare;
    refresh(broker->headcount, hint, message->topic);
    const struct audience *audience = hint->audience;
    if (!audience)
        return;
    if (audience->has_conditions)
        headcount_present(broker->headcount, message);
    bool is_private = topic_is_hidden(message->topic) && topic_is_reserved(message->topic);
    for (size_t i = audience->publishing; i < audience->count; i++) {
        struct count *count = audience->each[i];
        if ((!is_private || headcount_may_know(count->question->party, session)) &&
            count_admits(count))
            rate_add(&count->rate, broker->steady);
    }
}

void headcount_follow_snapshot(struct broker *broker, const struct snapshot *before)
{
    struct headcount *headcount = broker->headcount;
    if (!before)
        return;
    if (snapshot_differs(before, broker->snapshot, &party_kind)) {
        supply_forget_lost_topics(headcount);
        subscribers_follow_parties(headcount, before);
    }
    if (snapshot_differs(before, broker->snapshot, &stream_kind))
        publishers_follow_streams(headcount);
    if (snapshot_differs(before, broker->snapshot, &stream_kind) ||
        snapshot_differs(before, broker->snapshot, &share_kind))
        subscribers_follow_readings(headcount);
}

void headcount_purge(struct broker *broker, uint64_t party)
{
    supply_wipe_payloads(broker->headcount, party);
    content_free(&broker->headcount->content);
    broker->headcount->content_position = LOG_START;
}
