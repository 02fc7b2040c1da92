#include "network/watch/purview.h"

#include "access/party.h"
#include "access/policy/judge.h"
#include "access/rights.h"
#include "access/share.h"
#include "base/clock.h"
#include "base/memory.h"
#include "contract/contract.h"
#include "mqtt/topic.h"
#include "reading/render.h"
#include "refine/stream.h"

struct sifting {
    const struct snapshot *snapshot;
    struct asker asker;
    const char *who;
    struct slice filter;
    struct topic_set topics;
    const struct document *denier;
    int64_t until; /* the clock cannot change the result before this */
};

char *purview_source_name(const char *filter)
{
    struct slice rest = slice_of(filter);
    struct slice level = {0};
    for (int i = 0; i < 3; i++)
        slice_split(&rest, '/', &level);
    return slice_copy(level);
}

static char *checked_filter(const struct document *stream)
{
    return memory_printf(RENDER_STREAM_PREFIX "%s/#", stream->name);
}

bool purview_has_stream(const struct topic_set *topics, const struct document *stream)
{
    char *checked = checked_filter(stream);
    bool has = topic_set_overlaps(topics, slice_of(checked));
    free(checked);
    return has ||
           (stream_filter(stream) && topic_set_overlaps(topics, slice_of(stream_filter(stream))));
}

static bool denies(struct sifting *sifting, const struct document *policy, struct access access)
{
    access.party = sifting->asker.party;
    access.who = sifting->who;
    access.address = sifting->asker.address;
    access.action = ACTION_SUBSCRIBE;
    if (policy_holds(policy, &access, sifting->asker.now, &sifting->until))
        return true;
    access.action = ACTION_QUERY;
    return sifting->asker.reads_content &&
           policy_holds(policy, &access, sifting->asker.now, &sifting->until);
}

static void take_out(struct sifting *sifting, const struct document *policy, struct slice filter)
{
    if (!topic_set_overlaps(&sifting->topics, filter))
        return;
    topic_set_exclude(&sifting->topics, filter);
    sifting->denier = policy;
}

/* A party's policy holds only for its own topics. */
static void sift_part(struct sifting *sifting, const struct document *policy, struct slice part)
{
    struct access access = {.kind = ACCESS_TOPIC, .name = part, .owner = policy->owner};
    if (rights_is_admin(policy->owner)) {
        if (denies(sifting, policy, access))
            take_out(sifting, policy, part);
        return;
    }
    const struct document *author = snapshot_find_id(sifting->snapshot, &party_kind, policy->owner);
    const struct party_spec *spec = author ? author->spec : &(struct party_spec){0};
    struct buffer own = {0};
    for (size_t i = 0; i < spec->topic_count; i++) {
        if (!topic_filters_intersect(part, slice_of(spec->topics[i]), &own))
            continue;
        access.name = buffer_slice(&own);
        if (denies(sifting, policy, access))
            take_out(sifting, policy, access.name);
    }
    buffer_free(&own);
}

/* A policy holds only for a filter that it covers, so a wider one is also judged in parts. */
static void sift_topics(struct sifting *sifting, const struct document *policy)
{
    const json_t *patterns = ((const struct policy *)policy->spec)->condition.resources;
    struct buffer part = {0};
    sift_part(sifting, policy, sifting->filter);
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        struct slice named = slice_of(json_string_value(json_array_get(patterns, i)));
        struct slice kind;
        slice_split(&named, '/', &kind);
        if (slice_is(kind, ACCESS_TOPIC) && topic_filters_intersect(named, sifting->filter, &part))
            sift_part(sifting, policy, buffer_slice(&part));
    }
    buffer_free(&part);
}

static void sift_streams(struct sifting *sifting, const struct document *policy)
{
    const struct shelf *streams = snapshot_shelf(sifting->snapshot, &stream_kind);
    bool is_checked = topic_is_reserved(sifting->filter);
    struct buffer part = {0};
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (!rights_may_see(sifting->asker.party, stream))
            continue;
        char *checked = is_checked ? checked_filter(stream) : NULL;
        const char *taken = is_checked ? checked : stream_filter(stream);
        if (taken && topic_filters_intersect(slice_of(taken), sifting->filter, &part) &&
            denies(
                sifting, policy,
                (struct access){.kind = is_checked ? stream_kind.name : ACCESS_TOPIC,
                                .name = is_checked ? slice_of(stream->name) : buffer_slice(&part),
                                .stream = stream->name,
                                .owner = stream->owner}))
            take_out(sifting, policy, buffer_slice(&part));
        free(checked);
    }
    buffer_free(&part);
}

/* One stream that is denied takes the whole feed with it, as it does from a subscription. */
static bool denies_contract(struct sifting *sifting, const struct document *policy,
                            const struct document *document)
{
    const struct contract *contract = document->spec;
    const struct contract_revision *revision =
        contract->agreed ? contract->agreed : contract_current(contract);
    struct access access = {
        .kind = contract_kind.name, .name = slice_of(document->name), .owner = contract->provider};
    for (size_t i = 0; i < revision->terms.stream_count; i++) {
        access.stream = revision->terms.streams[i];
        if (denies(sifting, policy, access))
            return true;
    }
    return false;
}

static void sift_contracts(struct sifting *sifting, const struct document *policy)
{
    const struct shelf *contracts = snapshot_shelf(sifting->snapshot, &contract_kind);
    for (size_t i = 0; i < contracts->count; i++) {
        const struct document *contract = contracts->documents[i];
        if (!rights_may_see(sifting->asker.party, contract))
            continue;
        char *feed = memory_printf(SHARE_FEED_PREFIX "%s/#", contract->name);
        if (topic_filters_overlap(slice_of(feed), sifting->filter) &&
            denies_contract(sifting, policy, contract))
            take_out(sifting, policy, slice_of(feed));
        free(feed);
    }
}

/* A stream or contract that is not here may be on another hub, and policies can still name it. */
static void sift_absent(struct sifting *sifting, const struct document *policy)
{
    bool is_feed = slice_starts_with(sifting->filter, SLICE(SHARE_FEED_PREFIX));
    const struct kind *kind = is_feed ? &contract_kind : &stream_kind;
    char *name = purview_source_name(sifting->filter.data);
    const struct document *source = snapshot_find(sifting->snapshot, kind, name);
    struct access access = {
        .kind = kind->name, .name = slice_of(name), .owner = sifting->asker.party};
    bool is_here = source && rights_may_see(sifting->asker.party, source);
    if (!is_here && denies(sifting, policy, access))
        take_out(sifting, policy, sifting->filter);
    free(name);
}

static void sift(struct sifting *sifting, const char *filter)
{
    const struct shelf *policies = snapshot_shelf(sifting->snapshot, &policy_kind);
    sifting->filter = slice_of(filter);
    for (size_t i = 0; i < policies->count; i++) {
        const struct document *policy = policies->documents[i];
        if (((const struct policy *)policy->spec)->effect != POLICY_DENY)
            continue;
        if (topic_is_reserved(sifting->filter)) {
            sift_absent(sifting, policy);
            sift_contracts(sifting, policy);
        } else {
            sift_topics(sifting, policy);
        }
        sift_streams(sifting, policy);
    }
}

static struct sifting begin(const struct snapshot *snapshot, struct asker asker)
{
    const struct document *party = snapshot_find_id(snapshot, &party_kind, asker.party);
    return (struct sifting){snapshot, asker, party ? party->name : NULL, .until = NEVER};
}

struct topic_set purview_of(const struct snapshot *snapshot, struct asker asker, const char *filter,
                            const struct document **denier)
{
    struct sifting sifting = begin(snapshot, asker);
    topic_set_include(&sifting.topics, slice_of(filter));
    rights_narrow(snapshot, asker.party, &sifting.topics);
    sift(&sifting, filter);
    if (sifting.denier)
        *denier = sifting.denier;
    return sifting.topics;
}

void purview_apply_policies(const struct snapshot *snapshot, struct asker asker,
                            struct topic_set *topics, int64_t *until)
{
    struct sifting sifting = begin(snapshot, asker);
    sifting.topics = topic_set_copy(topics);
    for (size_t i = 0; i < topics->included.count; i++)
        sift(&sifting, topics->included.each[i]);
    topic_set_free(topics);
    *topics = sifting.topics;
    *until = MIN(*until, sifting.until);
}
