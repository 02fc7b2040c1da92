/* A client is among a count's publishers by a message, until it disconnects; or by a stream that it
 * has advertised, while that has an offer. */
#include "broker/headcount/parts.h"
#include "mqtt/topic.h"
#include "refine/stream.h"

#define STREAMS_PER_CLIENT_MAX 1024

static bool is_counted(const struct count *count, const struct supply *supply)
{
    return marks_have(&supply->by_message, count->place) ||
           marks_have(&supply->by_stream, count->place);
}

static void mark(struct count *count, struct supply *supply, struct marks *marks, bool is_marked)
{
    count->heads -= is_counted(count, supply);
    marks_set(marks, count->place, is_marked);
    count->heads += is_counted(count, supply);
}

void publishers_add(struct count *count, struct supply *supply)
{
    mark(count, supply, &supply->by_message, true);
}

static bool has_published(struct count *count, const struct supply *supply)
{
    for (const struct supplied *each = supply->topics; each; each = each->next) {
        struct slice topic = supplied_topic(each);
        if ((count->criterion && !each->has_payload) ||
            !topic_set_overlaps(&count->question->topics, topic))
            continue;
        struct slice payload =
            each->payload ? (struct slice){each->payload, each->length} : SLICE("");
        headcount_present(count->headcount,
                          &(struct log_record){.client = supply->client->session->id,
                                               .topic = topic,
                                               .payload = payload});
        if (count_admits(count))
            return true;
    }
    return false;
}

static bool has_advertised(const struct count *count, const struct supply *supply)
{
    for (size_t i = 0; !count->criterion && i < supply->stream_count; i++)
        if (topic_set_overlaps(&count->question->topics,
                               slice_of(stream_filter(supply->streams[i]))))
            return true;
    return false;
}

void publishers_open(struct count *count)
{
    for (struct supply *each = count->headcount->supplies; each; each = each->next) {
        marks_set(&each->by_message, count->place, has_published(count, each));
        marks_set(&each->by_stream, count->place, has_advertised(count, each));
        count->heads += is_counted(count, each);
    }
}

static void recount_streams(struct headcount *headcount, struct supply *supply)
{
    const struct counts *counts = &headcount->counts[METRIC_PUBLISHERS];
    for (size_t i = 0; i < counts->count; i++)
        if (counts->each[i])
            mark(counts->each[i], supply, &supply->by_stream,
                 has_advertised(counts->each[i], supply));
}

static bool is_offered(const struct document *stream)
{
    return stream && ((const struct stream_spec *)stream->spec)->offer && stream_filter(stream);
}

void headcount_note_offer(struct client *client, const struct document *stream)
{
    if (!is_offered(stream) || session_is_hub(client->session))
        return;
    struct supply *supply = supply_of(client);
    for (size_t i = 0; i < supply->stream_count; i++)
        if (supply->streams[i]->id == stream->id)
            return;
    if (supply->stream_count == STREAMS_PER_CLIENT_MAX)
        return;
    ARRAY_PUSH(supply->streams, supply->stream_count, supply->stream_capacity,
               document_retain(stream));
    recount_streams(client->broker->headcount, supply);
}

/* Says whether its streams' filters are other than they were. */
static bool renew_streams(struct supply *supply, const struct snapshot *snapshot)
{
    bool has_changed = false;
    size_t kept = 0;
    for (size_t i = 0; i < supply->stream_count; i++) {
        struct document *former = supply->streams[i];
        const struct document *stream = snapshot_find(snapshot, &stream_kind, former->name);
        bool stays = is_offered(stream) && stream->id == former->id;
        if (stays)
            supply->streams[kept++] = document_retain(stream);
        has_changed |= !stays || strcmp(stream_filter(stream), stream_filter(former)) != 0;
        document_release(former);
    }
    supply->stream_count = kept;
    return has_changed;
}

void publishers_follow_streams(struct headcount *headcount)
{
    for (struct supply *each = headcount->supplies; each; each = each->next)
        if (renew_streams(each, headcount->broker->snapshot))
            recount_streams(headcount, each);
}

void headcount_forget_client(struct client *client)
{
    struct headcount *headcount = client->broker->headcount;
    const struct counts *counts = &headcount->counts[METRIC_PUBLISHERS];
    if (!client->supply)
        return;
    for (size_t i = 0; i < counts->count; i++)
        if (counts->each[i])
            counts->each[i]->heads -= is_counted(counts->each[i], client->supply);
    supply_free(headcount, client->supply);
    client->supply = NULL;
}

void publishers_list_topics(const struct supply *supply, const struct topic_set *topics,
                            struct map *out)
{
    for (const struct supplied *each = supply->topics; each; each = each->next)
        if (topic_set_overlaps(topics, supplied_topic(each)))
            headcount_add_key(out, supplied_topic(each));
    struct buffer *common = &supply->client->broker->headcount->filter;
    for (size_t i = 0; i < supply->stream_count; i++)
        for (size_t j = 0; j < topics->included.count; j++)
            if (topic_filters_intersect(slice_of(stream_filter(supply->streams[i])),
                                        slice_of(topics->included.each[j]), common) &&
                topic_set_overlaps(topics, buffer_slice(common)))
                headcount_add_key(out, buffer_slice(common));
}
