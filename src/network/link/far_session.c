#include "network/link/far_session.h"

#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "mqtt/property.h"
#include "mqtt/topic.h"

#define LIVE_ID 2
#define BIT(index) (UINT64_C(1) << (index))

_Static_assert(LINK_FILTERS_MAX <= 64, "a set of filters is one word");

/* Messages go out under the identifiers that this hub's broker gave them, which count up from 1. */
enum {
    PACKET_GREET = UINT16_MAX - 2,
    PACKET_SUBSCRIBE,
    PACKET_UNSUBSCRIBE,
};

char *far_session_place(const struct document *link, const struct identity *hub)
{
    const struct link_spec *spec = link_spec(link);
    char *client_id = link_client_id(link, hub);
    char *place =
        memory_printf("%s\n%s\n%s", spec->address, spec->username ? spec->username : "", client_id);
    free(client_id);
    return place;
}

void far_session_init(struct far_session *session, struct database *database,
                      const struct document *link, const struct identity *hub)
{
    *session = (struct far_session){database, link, far_session_place(link, hub),
                                    .filters = json_object()};
}

void far_session_free(struct far_session *session)
{
    free(session->place);
    free(session->saved);
    json_decref(session->filters);
}

static int read_row(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct far_session *session = context;
    json_t *body = json_loads(database_text(row, 0), 0, NULL);
    const char *place = keys_get_text(body, "place");
    json_int_t dialect = json_integer_value(keys_get(body, "dialect"));
    if (place && strcmp(place, session->place) == 0 && dialect >= 0 && dialect < DIALECTS) {
        session->is_known = true;
        session->dialect = (enum dialect)dialect;
        session->saved = memory_copy_text(database_text(row, 0));
        json_object_update(session->filters, keys_get(body, "filters"));
    }
    json_decref(body);
    return 0;
}

int far_session_load(struct far_session *session, struct error *err)
{
    if (session->is_known)
        return 0;
    return database_select(session->database, read_row, session, err,
                           "SELECT session FROM links WHERE document = ?", "i",
                           (int64_t)session->link->id);
}

struct row {
    int64_t link;
    const char *text;
};

static int write_row(struct database *database, void *context, struct error *err)
{
    const struct row *row = context;
    return database_run(database, err, "INSERT OR REPLACE INTO links VALUES (?, ?)", "it",
                        row->link, row->text);
}

static int save(struct far_session *session, struct error *err)
{
    json_t *body = json_pack("{sssisO}", "place", session->place, "dialect", (int)session->dialect,
                             "filters", session->filters);
    char *text = json_dumps(body, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(body);
    struct row row = {(int64_t)session->link->id, text};
    if ((!session->saved || strcmp(session->saved, text) != 0) &&
        database_transact(session->database, write_row, &row, err) < 0) {
        free(text);
        return error_prefix(err, "cannot note its subscriptions");
    }
    free(session->saved);
    session->saved = text;
    session->is_known = true;
    return 0;
}

/* Other brokers send a copy for each subscription that matches. Of equals, the first stays. */
static bool is_redundant(const struct link_spec *spec, size_t index)
{
    struct slice own = slice_of(spec->subscriptions[index]);
    for (size_t i = 0; i < spec->in.count; i++) {
        struct slice other = slice_of(spec->subscriptions[i]);
        if (topic_filter_covers(other, own) && (i < index || !topic_filter_covers(own, other)))
            return true;
    }
    return false;
}

static void add_request(struct far_session *session, struct channel *far, struct mqtt_packet packet)
{
    if (packet.filters.length == 0)
        return;
    channel_add(far, packet);
    session->awaited++;
}

static void subscribe(struct far_session *session, struct channel *far, uint16_t packet_id,
                      uint64_t chosen, uint32_t identifier)
{
    const struct link_spec *spec = link_spec(session->link);
    struct mqtt_filter each = {.qos = 1};
    if (far->version == MQTT_5)
        each = (struct mqtt_filter){.qos = 1,
                                    .no_local = true,
                                    .retain_as_published = true,
                                    .retain_handling = MQTT_RETAINED_IF_NEW};
    struct buffer filters = {0};
    struct buffer properties = {0};
    for (size_t i = 0; i < spec->in.count; i++) {
        each.filter = slice_of(spec->subscriptions[i]);
        if (chosen & BIT(i))
            mqtt_encode_filter(&filters, MQTT_SUBSCRIBE, &each);
    }
    if (identifier)
        mqtt_property_append(&properties,
                             (struct mqtt_property){MQTT_SUBSCRIPTION_ID, .number = identifier});
    add_request(session, far,
                (struct mqtt_packet){MQTT_SUBSCRIBE, packet_id,
                                     .properties = buffer_slice(&properties),
                                     .filters = buffer_slice(&filters)});
    buffer_free(&filters);
    buffer_free(&properties);
}

/* They stay in the note, as null, until the far end has answered. */
static void unsubscribe(struct far_session *session, struct channel *far, const json_t *wanted)
{
    struct buffer filters = {0};
    const char *filter = NULL;
    json_t *is_sure = NULL;
    json_object_foreach(session->filters, filter, is_sure) {
        if (json_object_get(wanted, filter))
            continue;
        mqtt_encode_filter(&filters, MQTT_UNSUBSCRIBE,
                           &(struct mqtt_filter){.filter = slice_of(filter)});
        json_object_set_new(session->filters, filter, json_null());
    }
    add_request(session, far,
                (struct mqtt_packet){MQTT_UNSUBSCRIBE, PACKET_UNSUBSCRIBE,
                                     .filters = buffer_slice(&filters)});
    buffer_free(&filters);
}

int far_session_renew(struct far_session *session, struct channel *far,
                      const struct far_terms *terms, uint64_t *fresh, struct error *err)
{
    const struct link_spec *spec = link_spec(session->link);
    if (!terms->has_session)
        json_object_clear(session->filters);
    session->dialect = terms->dialect;
    json_t *wanted = json_object();
    uint64_t all = 0;
    *fresh = 0;
    for (size_t i = 0; i < spec->in.count; i++) {
        if (!terms->is_weir && is_redundant(spec, i))
            continue;
        bool is_sure = json_is_true(json_object_get(session->filters, spec->subscriptions[i]));
        json_object_set_new(wanted, spec->subscriptions[i], json_boolean(is_sure));
        all |= BIT(i);
        *fresh |= is_sure ? 0 : BIT(i);
    }
    json_object_update(session->filters, wanted);
    /* The catalogue must know of a subscription before the far end can. */
    int result = save(session, err);
    if (result == 0) {
        bool labels = terms->has_identifiers && !terms->is_weir;
        session->awaited = 0;
        /* Before MQTT 5, asking again brings the retained messages again. */
        session->asked = far->version == MQTT_5 ? all : *fresh;
        /* Retain As Published hides which messages come for subscribing, but an identifier shows
         * it. */
        if (labels)
            subscribe(session, far, PACKET_GREET, *fresh, FAR_SESSION_GREETING_ID);
        subscribe(session, far, PACKET_SUBSCRIBE, session->asked, labels ? LIVE_ID : 0);
        unsubscribe(session, far, wanted);
    }
    json_decref(wanted);
    return result;
}

static void note_grants(struct far_session *session, const struct channel *far,
                        const struct mqtt_packet *suback, struct error *refusal)
{
    const struct link_spec *spec = link_spec(session->link);
    struct reader reasons = {.rest = suback->reasons};
    bool has_refused = false;
    for (size_t i = 0; i < spec->in.count; i++) {
        if (!(session->asked & BIT(i)))
            continue;
        const char *filter = spec->subscriptions[i];
        uint8_t reason = reader_has_more(&reasons) ? reader_byte(&reasons) : MQTT_PROTOCOL_ERROR;
        bool is_granted = reason < MQTT_UNSPECIFIED_ERROR;
        json_object_set_new(session->filters, filter, json_boolean(is_granted));
        if (is_granted || has_refused)
            continue;
        has_refused = true;
        char *deed = memory_printf("refused the subscription to \"%.*s\"",
                                   SLICE_ARGS(text_shorten(slice_of(filter), 200)));
        channel_explain(far, deed, reason, suback->properties, refusal);
        free(deed);
    }
}

static void forget_removed(struct far_session *session)
{
    const char *filter = NULL;
    json_t *is_sure = NULL;
    void *next = NULL;
    json_object_foreach_safe(session->filters, next, filter, is_sure)
    {
        if (json_is_null(is_sure))
            json_object_del(session->filters, filter);
    }
}

int far_session_hear(struct far_session *session, const struct channel *far,
                     const struct mqtt_packet *reply, struct error *refusal, struct error *err)
{
    if (session->awaited == 0)
        return error_set(err, ERROR_INVALID, "the far end answered what it was not asked");
    if (reply->type == MQTT_UNSUBACK)
        forget_removed(session);
    else if (reply->id == PACKET_SUBSCRIBE)
        note_grants(session, far, reply, refusal);
    return --session->awaited == 0 ? save(session, err) : 0;
}
