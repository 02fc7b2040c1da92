#include "broker/headcount/announcement.h"

#include "base/text.h"
#include "broker/internal.h"
#include "mqtt/topic.h"
#include "refine/scan.h"

/* A token that is absent is a null with no text. */
struct members {
    struct token topic, sample;
    struct token stray_key; /* one that is unknown, or repeated */
    bool is_of_stream;
};

static bool read_members(struct slice request, struct members *members)
{
    struct scan scan = scan_begin(text_without_byte_order_mark(request));
    struct token key;
    struct token value;
    *members = (struct members){0};
    if (!scan_value(&scan, &value) || value.kind != TOKEN_OBJECT)
        return false;
    struct buffer scratch = {0};
    while (scan_whole_member(&scan, &key, &value)) {
        struct slice name = scan_text(&key, &scratch);
        if (slice_is(name, "stream") || slice_is(name, "offer"))
            members->is_of_stream = true;
        else if (slice_is(name, "topic") && !members->topic.raw.data)
            members->topic = value;
        else if (slice_is(name, "sample") && !members->sample.raw.data)
            members->sample = value;
        else
            members->stray_key = key;
    }
    buffer_free(&scratch);
    return scan_finish(&scan);
}

bool announcement_is(struct slice request)
{
    struct members members;
    return read_members(request, &members) && members.topic.raw.data && !members.is_of_stream;
}

static int read_topic(const struct members *members, struct buffer *topic, struct error *err)
{
    if (members->stray_key.raw.data)
        return error_set(err, ERROR_INVALID,
                         "\"%.*s\" is unknown, or given twice; known without \"stream\": topic, "
                         "sample",
                         SLICE_ARGS(text_shorten(token_unquoted(&members->stray_key), 64)));
    if (members->topic.kind != TOKEN_STRING)
        return error_set(err, ERROR_INVALID, "\"topic\" must be text");
    struct buffer scratch = {0};
    buffer_append_slice(topic, scan_text(&members->topic, &scratch));
    buffer_free(&scratch);
    struct slice name = buffer_slice(topic);
    const char *problem = text_is_utf8(name) && !slice_contains(name, '\0')
                              ? topic_ordinary_name_problem(name)
                              : "it must be UTF-8, with no NUL";
    return problem ? error_set(err, ERROR_INVALID, "topic: %s", problem) : 0;
}

int announcement_take(struct client *client, struct slice request, struct buffer *topic,
                      struct error *err)
{
    struct members members;
    read_members(request, &members);
    if (read_topic(&members, topic, err) < 0)
        return -1;
    struct log_record message = {.client = client->session->id, .topic = buffer_slice(topic)};
    if (members.sample.kind != TOKEN_NULL)
        message.payload = members.sample.raw;
    const struct route *route = NULL;
    const char *words =
        post_admit(client->broker, login_party(client), client->credential, &message, &route).words;
    if (!words && !clearance_allows_once(witness_actor(client), message.topic, message.party))
        words = GUARD_DENIED;
    if (words)
        return error_set(err, ERROR_FORBIDDEN, "the client could not publish there: %s", words);
    headcount_note_announcement(client, &message);
    return 0;
}
