/* What this hub has a use for, as each link is told: the topics of its streams and subscribers, and
 * those that its other links want.
 *
 * In a ring a want comes back to where it began, and would keep itself alive. So each says how many
 * links it has crossed, and one that has crossed too many is dropped. */
#include "access/rights.h"
#include "base/memory.h"
#include "mqtt/topic.h"
#include "network/internal.h"
#include "refine/stream.h"

#define DISTANCE_MAX 64
/* For one link. Past either, it is told that all is wanted. */
#define WANTS_MAX 4096
#define WANTS_BYTES_MAX (256 * KIB)
/* Working them out may take one part in this many of the loop's time. */
#define TIME_SHARE 20

/* Of a filter: the nearest that wants it, and the nearest by another link. */
struct use {
    int distance, second_distance;
    const struct contact *source; /* NULL for this hub */
};

struct uses {
    const struct network *network;
    struct map by_filter;
    bool is_gathered;
};

static int *distance_of(struct map *wants, struct slice filter)
{
    int *distance = map_find(wants, filter);
    if (!distance)
        *(distance = map_add(wants, filter, sizeof *distance)) = DISTANCE_MAX;
    return distance;
}

static void add_use(struct uses *uses, struct slice filter, const struct contact *source,
                    int distance)
{
    struct use *use = map_find(&uses->by_filter, filter);
    if (!use) {
        use = map_add(&uses->by_filter, filter, sizeof *use);
        *use = (struct use){DISTANCE_MAX, DISTANCE_MAX, source};
    }
    if (source != use->source)
        use->second_distance = MIN(use->second_distance, MAX(distance, use->distance));
    if (distance < use->distance)
        *use = (struct use){distance, use->second_distance, source};
}

static void add_subscription(void *context, uint64_t party, struct slice filter)
{
    struct uses *uses = context;
    struct topic_set topics = {0};
    topic_set_include(&topics, filter);
    rights_narrow(uses->network->snapshot, party, &topics);
    if (topics.is_cut)
        add_use(uses, filter, NULL, 0);
    for (size_t i = 0; i < topics.included.count; i++)
        add_use(uses, slice_of(topics.included.each[i]), NULL, 0);
    topic_set_free(&topics);
}

/* Adds to `own` what the far end has said that it wants, as this hub calls it. */
static void carry_heard(const struct contact *contact, struct map *own)
{
    const struct passages *out = &contact->border.out;
    struct buffer filter = {0};
    for (const int *each = map_first(&contact->heard); each; each = map_next(each)) {
        if (!contact->link)
            *distance_of(own, map_key(each)) = *each;
        for (size_t i = 0; contact->link && i < out->count; i++) {
            if (!passage_carry_back(&out->each[i], map_key(each), &filter))
                continue;
            int *distance = distance_of(own, buffer_slice(&filter));
            *distance = MIN(*distance, *each);
        }
    }
    buffer_free(&filter);
}

/* One that has not been heard from since the start may want all that it can be sent. */
static void add_onward(struct uses *uses, const struct contact *contact)
{
    const struct topic_filters *sent = &contact->border.sent.included;
    struct map wants = {0};
    struct buffer filter = {0};
    carry_heard(contact, &wants);
    for (size_t i = 0; i < sent->count; i++) {
        if (!contact->has_ever_heard)
            add_use(uses, slice_of(sent->each[i]), contact, 1);
        for (const int *each = map_first(&wants); each; each = map_next(each))
            if (topic_filters_intersect(map_key(each), slice_of(sent->each[i]), &filter))
                add_use(uses, buffer_slice(&filter), contact, *each + 1);
    }
    buffer_free(&filter);
    map_clear(&wants);
}

static void gather(struct uses *uses)
{
    const struct network *network = uses->network;
    const struct shelf *streams = snapshot_shelf(network->snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++)
        if (stream_filter(streams->documents[i]))
            add_use(uses, slice_of(stream_filter(streams->documents[i])), NULL, 0);
    broker_each_use(network->broker, add_subscription, uses);
    for (const struct contact *each = network->contacts; each; each = each->next)
        if (contact_is_hub(each))
            add_onward(uses, each);
    uses->is_gathered = true;
}

static void want(struct map *wants, const struct passage *passage, struct slice filter,
                 int distance)
{
    struct buffer carried = {0};
    if (distance < DISTANCE_MAX && passage_carry_back(passage, filter, &carried)) {
        int *nearest = distance_of(wants, buffer_slice(&carried));
        *nearest = MIN(*nearest, distance);
    }
    buffer_free(&carried);
}

static bool is_automatic(const struct uses *uses, struct slice filter)
{
    const struct topic_filters *automatic = &uses->network->automatic.included;
    bool is_covered = !uses->network->options.automatic;
    for (size_t i = 0; i < automatic->count; i++)
        is_covered |= topic_filter_covers(slice_of(automatic->each[i]), filter);
    return is_covered;
}

/* The far end learns of no use of topics on which it may not publish. */
static void want_uses(struct map *wants, const struct contact *contact,
                      const struct passage *passage, const struct uses *uses)
{
    const struct topic_set *taken = &contact->border.taken;
    struct buffer filter = {0};
    for (const struct use *use = map_first(&uses->by_filter); use; use = map_next(use)) {
        int distance = use->source == contact ? use->second_distance : use->distance;
        for (size_t i = 0; i < taken->included.count; i++)
            if (topic_filters_intersect(map_key(use), slice_of(taken->included.each[i]), &filter) &&
                topic_set_overlaps(taken, buffer_slice(&filter)) &&
                !is_automatic(uses, buffer_slice(&filter)))
                want(wants, passage, buffer_slice(&filter), distance);
    }
    buffer_free(&filter);
}

static bool is_too_long(const struct map *wants)
{
    size_t bytes = 0;
    for (const int *each = map_first(wants); each; each = map_next(each))
        bytes += map_key(each).length;
    return map_count(wants) > WANTS_MAX || bytes > WANTS_BYTES_MAX;
}

static struct map find_wants(const struct contact *contact, struct uses *uses)
{
    const struct passages *in = &contact->border.in;
    struct map wants = {0};
    bool wants_all = contact->border.taken.is_cut;
    for (size_t i = 0; i < in->count && !wants_all; i++) {
        const struct passage *passage = &in->each[i];
        if (is_automatic(uses, slice_of(passage->image))) {
            want(&wants, passage, slice_of(passage->image), 0);
            continue;
        }
        if (!uses->is_gathered)
            gather(uses);
        for (size_t j = 0; j < uses->network->automatic.included.count; j++)
            want(&wants, passage, slice_of(uses->network->automatic.included.each[j]), 0);
        want_uses(&wants, contact, passage, uses);
        wants_all = is_too_long(&wants);
    }
    if (wants_all)
        map_clear(&wants);
    for (size_t i = 0; i < in->count && wants_all; i++)
        want(&wants, &in->each[i], slice_of(in->each[i].image), 0);
    return wants;
}

/* Takes the wants, and tells only how they differ from the last. */
static void tell(struct contact *contact, struct map wants)
{
    json_t *changes = json_object();
    for (const int *each = map_first(&contact->told); each; each = map_next(each))
        if (!map_find(&wants, map_key(each)))
            json_object_set_new(changes, map_key(each).data, json_null());
    for (const int *each = map_first(&wants); each; each = map_next(each)) {
        const int *told = map_find(&contact->told, map_key(each));
        if (!told || *told != *each)
            json_object_set_new(changes, map_key(each).data, json_integer(*each));
    }
    map_clear(&contact->told);
    contact->told = wants;
    if (json_object_size(changes) > 0 || !contact->has_told)
        contact_send(contact, "wants", json_incref(changes));
    contact->has_told = true;
    json_decref(changes);
}

int interest_hear(struct contact *contact, const json_t *wants, struct error *err)
{
    if (!contact->has_heard)
        map_clear(&contact->heard);
    contact->has_heard = contact->has_ever_heard = contact->is_heard_new = true;
    const char *filter = NULL;
    json_t *distance = NULL;
    bool is_sound = json_is_object(wants);
    json_object_foreach((json_t *)wants, filter, distance) {
        json_int_t links = json_integer_value(distance);
        int *known = map_find(&contact->heard, slice_of(filter));
        is_sound &= !topic_filter_problem(slice_of(filter)) && links >= 0 && links < DISTANCE_MAX;
        if (json_is_null(distance) && known)
            map_remove(&contact->heard, known);
        else if (!json_is_null(distance) && is_sound)
            *distance_of(&contact->heard, slice_of(filter)) = (int)links;
    }
    if (is_sound && !is_too_long(&contact->heard))
        return 0;
    map_clear(&contact->heard);
    contact->has_heard = contact->has_ever_heard = contact->is_heard_new = false;
    return error_set(err, ERROR_INVALID, "its wants are malformed, or too many");
}

void interest_forget_connection(struct contact *contact)
{
    map_clear(&contact->told);
    contact->has_told = contact->has_heard = contact->is_heard_new = false;
}

static void tell_broker(struct contact *contact)
{
    struct map wants = {0};
    struct buffer filters = {0};
    carry_heard(contact, &wants);
    for (const int *each = map_first(&wants); each; each = map_next(each))
        buffer_append_sized(&filters, map_key(each));
    contact->is_heard_new = false;
    peer_set_wants(contact->peer, buffer_slice(&filters));
    buffer_free(&filters);
    map_clear(&wants);
}

static void tell_all(struct network *network)
{
    struct uses uses = {.network = network};
    network->has_new_interest = false;
    for (struct contact *each = network->contacts; each; each = each->next) {
        if (!contact_is_hub(each) || !peer_facts(each->peer).is_connected)
            continue;
        if (peer_has_room(each->peer))
            tell(each, find_wants(each, &uses));
        else
            network->has_new_interest = true;
    }
    map_clear(&uses.by_filter);
}

int64_t interest_tend(struct network *network)
{
    for (const struct contact *each = network->contacts; each; each = each->next)
        network->has_new_interest |= each->is_heard_new;
    uint64_t version = broker_uses_version(network->broker);
    network->has_new_interest |= version != network->uses_version;
    network->uses_version = version;
    if (network->has_new_interest && network->steady >= network->interest_due) {
        int64_t began = clock_steady();
        tell_all(network);
        network->interest_due = began + (clock_steady() - began) * TIME_SHARE;
    }
    /* This end's wants go first, or a backlog that is read slowly would hold up the other way. */
    for (struct contact *each = network->contacts; each; each = each->next)
        if (each->is_heard_new && each->has_told)
            tell_broker(each);
    return network->has_new_interest ? network->interest_due : NEVER;
}
