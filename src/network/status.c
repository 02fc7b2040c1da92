/* The state of links, this hub's and others', as the API shows it. */
#include "access/party.h"
#include "access/rights.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "network/internal.h"

/* Of the log, for one request. Past it, every record counts as owed. */
#define READ_RECORDS_MAX 500000

/* What the loop tells of one link, so that its lag can be worked out off the loop. */
struct sketch {
    json_t *status;
    uint64_t session;
    struct peer_backlog backlog;
    struct topic_set sent;
};

struct inquest {
    struct network *network;
    const struct document *link; /* NULL for all of the caller's peers */
    uint64_t caller;
    const char *id;
    struct sketch *sketches;
    size_t count, capacity;
    bool is_found;
};

static json_t *describe_traffic(const struct contact *contact, const struct peer_counts *counts)
{
    const struct identity *hub = &contact->hello.hub;
    json_t *status = json_pack("{ss*so*sIsIsIsIsI}", "hub", hub->id ? hub->name : NULL, "hub_id",
                               hub->id ? hello_write_id(hub->id) : NULL, "sent",
                               (json_int_t)counts->sent, "received", (json_int_t)counts->received,
                               "repeated", (json_int_t)counts->repeated, "refused",
                               (json_int_t)counts->refused + (json_int_t)counts->declined,
                               "delay_ms", (json_int_t)(counts->delay / MILLISECOND));
    if (json_array_size(contact->dormant) > 0)
        json_object_set_new(status, "warnings", dormancy_warn(contact));
    json_object_set_new(status, "gaps",
                        json_integer((json_int_t)counts->gaps + (json_int_t)counts->far_gaps));
    if (*counts->problem)
        json_object_update_new(status,
                               json_pack("{ssso}", "last_error", counts->problem, "last_error_at",
                                         keys_from_time(counts->problem_time)));
    return status;
}

static json_t *describe_peer(const struct contact *contact, const struct peer_facts *facts)
{
    const struct document *party =
        snapshot_find_id(contact->network->snapshot, &party_kind, facts->party);
    return json_pack("{soss?ss%sssbss*so*}", "id", hello_write_id(facts->number), "party",
                     party ? party->name : NULL, "client", facts->id.data, facts->id.length, "link",
                     contact->hello.link, "connected", facts->is_connected, "address",
                     facts->address, "left", facts->left ? keys_from_time(facts->left) : NULL);
}

static bool is_asked_for(const struct inquest *inquest, const struct contact *contact)
{
    if (inquest->link || contact->link)
        return inquest->link && contact->link && contact->link->id == inquest->link->id;
    return rights_is_admin(inquest->caller) || peer_facts(contact->peer).party == inquest->caller;
}

static void take_sketches(struct broker *broker, void *context)
{
    (void)broker;
    struct inquest *inquest = context;
    network_refresh_contacts(inquest->network);
    for (const struct contact *each = inquest->network->contacts; each; each = each->next) {
        if (!is_asked_for(inquest, each))
            continue;
        struct peer_facts facts = peer_facts(each->peer);
        struct sketch sketch = {each->link ? json_object() : describe_peer(each, &facts),
                                facts.number, peer_backlog(each->peer),
                                topic_set_copy(&each->border.sent)};
        json_object_update_new(sketch.status, describe_traffic(each, facts.counts));
        ARRAY_PUSH(inquest->sketches, inquest->count, inquest->capacity, sketch);
    }
}

struct lag {
    uint64_t messages;
    int64_t oldest; /* NEVER if there is none */
};

static void count_owed(const struct sketch *sketch, const struct log_batch *batch, struct lag *lag)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct log_record *record = &batch->records[i];
        bool is_unsent = record->position >= sketch->backlog.unsent &&
                         record->type == LOG_MESSAGE && record->session != sketch->session &&
                         topic_set_overlaps(&sketch->sent, record->topic);
        lag->messages += is_unsent;
        if (record->time && (is_unsent || record->position == sketch->backlog.oldest))
            lag->oldest = MIN(lag->oldest, record->time);
    }
}

/* However little of the budget is left, it reads the oldest. */
static struct lag measure_lag(struct log *log, const struct sketch *sketch, size_t *budget)
{
    const struct peer_backlog *backlog = &sketch->backlog;
    struct lag lag = {backlog->unacknowledged, NEVER};
    log_position from = MIN(backlog->oldest, backlog->unsent);
    if (from == UINT64_MAX)
        return lag;
    struct log_cursor *cursor = log_cursor_open(log, from);
    for (struct log_batch batch; log_cursor_next(cursor, &batch, &(struct error){0}) > 0;) {
        count_owed(sketch, &batch, &lag);
        *budget -= MIN(*budget, batch.count);
        if (*budget == 0 || backlog->unsent == UINT64_MAX) {
            lag.messages += log_distance(MAX(batch.end, backlog->unsent), log_status(log).end);
            break;
        }
    }
    log_cursor_close(cursor);
    return lag;
}

static json_t *hold(struct inquest *inquest)
{
    json_t *items = json_array();
    size_t budget = READ_RECORDS_MAX;
    listener_run(inquest->network->listener, take_sketches, inquest);
    for (size_t i = 0; i < inquest->count; i++) {
        struct sketch *sketch = &inquest->sketches[i];
        struct lag lag = measure_lag(inquest->network->options.log, sketch, &budget);
        int64_t age = lag.oldest == NEVER ? 0 : MAX(clock_now() - lag.oldest, 0);
        json_object_update_new(sketch->status,
                               json_pack("{sIsI}", "lag", (json_int_t)lag.messages, "lag_ms",
                                         (json_int_t)(age / MILLISECOND)));
        json_array_append_new(items, sketch->status);
        topic_set_free(&sketch->sent);
    }
    free(inquest->sketches);
    return items;
}

json_t *network_link_status(struct network *network, const struct document *link)
{
    json_t *items = hold(&(struct inquest){network, .link = link});
    json_t *status = json_incref(json_array_get(items, 0));
    json_decref(items);
    return status ? status : json_object();
}

json_t *network_list_peers(struct network *network, uint64_t caller)
{
    return hold(&(struct inquest){network, .caller = caller});
}

static void forget_peer(struct broker *broker, void *context)
{
    (void)broker;
    struct inquest *inquest = context;
    json_t *text = json_string(inquest->id);
    uint64_t number = hello_read_id(text);
    json_decref(text);
    struct contact *contact = inquest->network->contacts;
    while (contact &&
           !(is_asked_for(inquest, contact) && peer_facts(contact->peer).number == number))
        contact = contact->next;
    inquest->is_found = contact != NULL;
    if (contact)
        peer_end(contact->peer);
}

int network_forget_peer(struct network *network, uint64_t caller, const char *id, struct error *err)
{
    struct inquest inquest = {network, .caller = caller, .id = id};
    listener_run(network->listener, forget_peer, &inquest);
    return inquest.is_found ? 0 : error_set(err, ERROR_NOT_FOUND, "there is no such peer");
}
