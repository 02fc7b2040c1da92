/* GET /v1/why: what becomes of the messages on one topic. */
#include "access/party.h"
#include "api/routes.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "lake/latest.h"
#include "mqtt/topic.h"
#include "network/link/link.h"
#include "reading/render.h"
#include "refine/automatic.h"
#include "refine/row.h"
#include "refine/stream.h"

#define REJECTS_MAX 5
#define PAYLOAD_CHARACTERS_MAX 200

struct question {
    const struct request *request;
    struct snapshot *snapshot;
    struct slice topic;
    struct topic_owner owner;
    struct document *stream; /* NULL if none takes the topic, and none would be made */
    bool is_made;
    struct buffer device; /* empty if the payload names it */
    json_t *reply;
};

/* What can still be said is most wanted when a part of the hub is in trouble. */
static void warn(const struct question *question, const char *consequence, const struct error *err)
{
    json_array_append_new(keys_get(question->reply, "warnings"),
                          json_sprintf("%s: %s", consequence, err->message));
}

static const char *party_name(const struct question *question, uint64_t id)
{
    const struct document *party = snapshot_find_id(question->snapshot, &party_kind, id);
    return party ? party->name : NULL;
}

static void find_stream(struct question *question)
{
    bool would_be_made = false;
    question->stream = refinery_stream_for(question->request->hub->refinery, question->owner.party,
                                           question->topic, &would_be_made);
    question->is_made = question->stream != NULL;
    if (would_be_made)
        question->stream = automatic_stream_for(question->snapshot, question->owner.party,
                                                question->topic, &(struct error){0});
    const struct stream_spec *spec = question->stream ? question->stream->spec : NULL;
    if (!spec || spec->device_from)
        return;
    stream_spec_device(spec, question->topic, &question->device);
    if (question->device.length == 0)
        buffer_append_text(&question->device, ROW_DEFAULT_DEVICE);
}

static json_t *describe_stream(struct question *question)
{
    const struct document *stream = question->stream;
    if (!stream)
        return json_null();
    json_t *body = json_loads(stream->body, 0, NULL);
    struct buffer field = {0};
    stream_spec_field(stream->spec, question->topic, &field);
    json_t *description =
        json_pack("{sssbsbsO?ss?sO?ss?}", "name", stream->name, "exists", question->is_made,
                  "automatic", stream->automatic, "topic", keys_get(body, "topic"), "device",
                  question->device.length ? buffer_text(&question->device) : NULL, "device_from",
                  keys_get(body, "device"), "field", field.length ? buffer_text(&field) : NULL);
    buffer_free(&field);
    json_decref(body);
    return description;
}

static int compare_receivers(const void *first, const void *second)
{
    const struct receiver *a = first;
    const struct receiver *b = second;
    int order = strcmp(a->filter, b->filter);
    return order ? order : strcmp(a->client, b->client);
}

/* Adds the subscriptions to the reply, and returns the retained message. */
static json_t *add_receivers(const struct question *question, struct slice topic,
                             struct topic_owner owner)
{
    struct survey survey = {.caller = question->request->caller, .topic = topic, .owner = owner};
    listener_survey(question->request->hub->listener, &survey);
    qsort(survey.receivers, survey.count, sizeof *survey.receivers, compare_receivers);
    for (const struct receiver *each = survey.receivers; each < survey.receivers + survey.count;
         each++)
        json_array_append_new(keys_get(question->reply, "receivers"),
                              json_pack("{ssss?ss?sssisbss?ss*}", "client", each->client, "party",
                                        party_name(question, each->party), "username",
                                        each->username, "filter", each->filter, "qos", each->qos,
                                        "connected", each->is_connected, "group", each->group,
                                        "link", each->is_link ? each->client : NULL));
    json_t *unlisted = keys_get(question->reply, "more_receivers");
    json_integer_set(unlisted, json_integer_value(unlisted) + (json_int_t)survey.unlisted);
    survey_clear(&survey);
    return survey.has_retained ? json_pack("{sosI}", "received", keys_from_time(survey.retained_at),
                                           "bytes", (json_int_t)survey.retained_bytes)
                               : json_null();
}

static void add_all_receivers(struct question *question)
{
    json_object_set_new(question->reply, "retained",
                        add_receivers(question, question->topic, question->owner));
    if (question->device.length == 0)
        return;
    struct buffer topic = {0};
    render_stream_topic(&topic, question->stream->name, buffer_slice(&question->device));
    if (!topic_name_problem(buffer_slice(&topic)))
        json_decref(add_receivers(question, buffer_slice(&topic),
                                  (struct topic_owner){question->owner.party, false}));
    buffer_free(&topic);
}

static json_t *list_bringers(const struct question *question)
{
    const struct shelf *links = snapshot_shelf(question->snapshot, &link_kind);
    json_t *names = json_array();
    struct buffer far_topic = {0};
    for (size_t i = 0; i < links->count; i++) {
        const struct document *link = links->documents[i];
        const struct passages *in = &link_spec(link)->in;
        bool brings = false;
        for (size_t j = 0; j < in->count; j++)
            brings |= passage_carry_back(&in->each[j], question->topic, &far_topic);
        if (brings && rights_may_see(question->request->caller, link) &&
            rights_may_use(link->owner, question->owner))
            json_array_append_new(names, json_string(link->name));
    }
    buffer_free(&far_topic);
    return names;
}

/* Appends an object for each row that `sql` yields, if `table` has any. */
static int select_rows(const struct question *question, const char *table, const char *sql,
                       json_t *rows, struct error *err)
{
    const struct request *request = question->request;
    struct lake_snapshot snapshot;
    if (!lake_snapshot(request->hub->lake, table, question->stream->id, &snapshot))
        return 0;
    struct query query = {.sql = sql,
                          .format = QUERY_NDJSON,
                          .tables = &snapshot,
                          .table_count = 1,
                          .caller = request->caller,
                          .socket = request_socket(request)};
    struct buffer text = {0};
    int result = lake_snapshot_rows(&snapshot) == 0
                     ? 0
                     : query_run(request->hub->queries, &query, &text, err);
    struct slice rest = buffer_slice(&text);
    for (struct slice line; result == 0 && slice_split(&rest, '\n', &line) && line.length > 0;)
        json_array_append_new(rows, json_loadb(line.data, line.length, JSON_ALLOW_NUL, NULL));
    buffer_free(&text);
    lake_snapshot_free(&snapshot);
    return result;
}

static void add_rejects(const struct question *question)
{
    char *table = memory_printf("%s" STREAM_REJECTS_ENDING, question->stream->name);
    struct buffer sql = {0};
    buffer_printf(&sql,
                  "SELECT _received AS received, reason, left(payload, %d) AS payload"
                  " FROM \"%s\" WHERE topic = ",
                  PAYLOAD_CHARACTERS_MAX, table);
    buffer_append_quoted(&sql, question->topic, '\'');
    buffer_printf(&sql, " ORDER BY _received DESC LIMIT %d", REJECTS_MAX);
    struct error err;
    json_t *rejects = keys_get(question->reply, "rejects");
    if (select_rows(question, table, buffer_text(&sql), rejects, &err) < 0)
        warn(question, "the rejects could not be read", &err);
    buffer_free(&sql);
    free(table);
}

struct search {
    struct slice device; /* empty for any */
    int64_t last_seen;
    json_t *found;
};

/* Values that found no column are the usual reason for a NULL. */
static json_t *describe_extra(const struct latest_device *device)
{
    if (!batch_has(device->batch, READING_EXTRA, device->row))
        return json_null();
    struct slice extra =
        text_shorten(batch_text(device->batch, READING_EXTRA, device->row), PAYLOAD_CHARACTERS_MAX);
    return json_stringn(extra.data, extra.length);
}

static bool keep_if_latest(void *context, const struct latest_device *device)
{
    struct search *search = context;
    bool is_any = search->device.length == 0;
    if (is_any ? device->last_seen > search->last_seen
               : slice_equal(device->name, search->device)) {
        json_decref(search->found);
        search->last_seen = device->last_seen;
        search->found =
            json_pack("{soss%so}", "received", keys_from_time(device->last_seen), "device",
                      device->name.data, device->name.length, "extra", describe_extra(device));
    }
    return is_any;
}

static void add_last_stored(const struct question *question)
{
    struct search search = {buffer_slice(&question->device), INT64_MIN, json_null()};
    struct error err;
    if (lake_visit_devices(question->request->hub->lake, question->stream->name,
                           question->stream->id, search.device, keep_if_latest, &search, &err) < 0)
        warn(question, "the latest reading could not be found", &err);
    json_object_set_new(question->reply, "last_stored", search.found);
}

static json_t *answer(struct question *question)
{
    question->reply =
        json_pack("{ss%ss?sb snsn s[]si sns[]s[]}", "topic", question->topic.data,
                  question->topic.length, "owner", party_name(question, question->owner.party),
                  "unclaimed", question->owner.unclaimed, "stream", "retained", "receivers",
                  "more_receivers", 0, "last_stored", "rejects", "warnings");
    struct error err;
    if (refinery_catch_up(question->request->hub->refinery, &err) < 0)
        warn(question, "the latest messages are not counted", &err);
    find_stream(question);
    json_object_set_new(question->reply, "stream", describe_stream(question));
    json_object_set_new(question->reply, "brought_by", list_bringers(question));
    add_all_receivers(question);
    if (question->is_made) {
        add_last_stored(question);
        add_rejects(question);
    }
    document_release(question->stream);
    buffer_free(&question->device);
    return question->reply;
}

int why_get(struct request *request, struct error *err)
{
    const char *topic = NULL;
    if (request_parameter(request, "topic", &topic, err) < 0)
        return -1;
    if (!topic)
        return error_set(err, ERROR_INVALID, "give the topic as the parameter topic");
    const char *problem = topic_ordinary_name_problem(slice_of(topic));
    if (problem)
        return error_set(err, ERROR_INVALID, "give one topic that a device publishes on: %s",
                         problem);
    struct question question = {request, catalog_snapshot(request->hub->catalog),
                                .topic = slice_of(topic)};
    struct topic_owners *owners = topic_owners_new(question.snapshot);
    question.owner = topic_owners_find(owners, question.topic);
    topic_owners_free(owners);
    bool is_allowed = rights_may_use(request->caller, question.owner);
    if (is_allowed)
        request_reply_json(request, answer(&question));
    snapshot_release(question.snapshot);
    return is_allowed ? 0
                      : error_set(err, ERROR_FORBIDDEN,
                                  "the topic is not among your party's, so its clients can neither "
                                  "publish nor receive there");
}
