/* Which offers could be recommended to a party, and the reasons in words. */
#include "base/memory.h"
#include "contract/market/internal.h"

#define SUGGESTIONS 20
#define SUGGESTIONS_MAX 100

const struct key market_recommend_keys[] = {{"limit", KEY_NUMBER | KEY_TEXT, false}, {0}};

/* What is known of the party. */
struct taste {
    const struct visit *visit;
    struct map contracted; /* by stream */
    struct map tags;       /* of the streams that it has had, unless it rated them badly */
};

static int own_stars(const struct taste *taste, const struct document *stream)
{
    const struct visit *visit = taste->visit;
    return ratings_reputation(&visit->ratings, stream->id, visit->market->caller).own;
}

static bool is_familiar(const struct taste *taste, const struct document *stream)
{
    return map_find(&taste->contracted, MAP_KEY(stream->id)) || own_stars(taste, stream) > 0;
}

static void note_tags(struct taste *taste, const struct document *stream)
{
    const struct offer *offer = offer_of(stream);
    int stars = own_stars(taste, stream);
    if (!offer || !is_familiar(taste, stream) || (stars > 0 && stars < STARS_NEUTRAL))
        return;
    for (size_t i = 0; i < offer->tag_count; i++)
        if (!map_find(&taste->tags, slice_of(offer->tags[i])))
            map_add(&taste->tags, slice_of(offer->tags[i]), 0);
}

/* Counts them, and unless `names` is NULL lists them as the offer spells them. */
static size_t shared_tags(const struct taste *taste, const struct offer *offer,
                          struct buffer *names)
{
    size_t count = 0;
    for (size_t i = 0; i < offer->tag_count; i++) {
        if (!map_find(&taste->tags, slice_of(offer->tags[i])))
            continue;
        if (names)
            buffer_printf(names, "%s%s", count > 0 ? ", " : "",
                          json_string_value(json_array_get(keys_get(offer->given, "tags"), i)));
        count++;
    }
    return count;
}

static json_t *explain(const struct taste *taste, const struct candidate *candidate)
{
    if (candidate->basis == BASIS_ALIKE)
        return json_sprintf("parties who rate as you do give it %.1f stars", candidate->stars);
    if (candidate->basis == BASIS_TOP)
        return json_sprintf("its consumers give it %.1f stars", candidate->stars);
    struct buffer names = {0};
    shared_tags(taste, offer_of(candidate->context), &names);
    json_t *words =
        json_sprintf("you have had streams that are also tagged %s", buffer_text(&names));
    buffer_free(&names);
    return words;
}

static json_t *list_best(const struct taste *taste, const struct shelf *streams, size_t limit)
{
    static const char *const basis_names[] = {
        [BASIS_TOP] = "top", [BASIS_TAGS] = "tags", [BASIS_ALIKE] = "alike"};
    const struct visit *visit = taste->visit;
    struct candidate *candidates = memory_new(streams->count, sizeof *candidates);
    size_t count = 0;
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *stream = streams->documents[i];
        if (offer_of(stream) && stream->owner != visit->market->caller &&
            !is_familiar(taste, stream))
            candidates[count++] = (struct candidate){
                stream->id, shared_tags(taste, offer_of(stream), NULL), .context = stream};
    }
    count = recommend(&visit->ratings, visit->market->caller, candidates, count);
    struct listing listing = {.items = json_array(), .limit = limit};
    for (size_t i = 0; i < count && !listing_is_full(&listing); i++) {
        json_t *item = listing_add(&listing, visit, candidates[i].context);
        json_object_set_new(item, "basis", json_string(basis_names[candidates[i].basis]));
        json_object_set_new(item, "reason", explain(taste, &candidates[i]));
    }
    free(candidates);
    return json_pack("{so}", "items", listing.items);
}

static json_t *suggest(const struct visit *visit, size_t limit)
{
    const struct shelf *streams = snapshot_shelf(visit->snapshot, &stream_kind);
    struct taste taste = {.visit = visit};
    visit_find_contracted(visit, false, &taste.contracted);
    for (size_t i = 0; i < streams->count; i++)
        note_tags(&taste, streams->documents[i]);
    json_t *reply = list_best(&taste, streams, limit);
    map_clear(&taste.contracted);
    map_clear(&taste.tags);
    return reply;
}

json_t *market_recommend(const struct market *market, json_t *question, struct error *err)
{
    size_t limit = SUGGESTIONS;
    struct visit visit = {0};
    json_t *reply = NULL;
    if (keys_check(question, market_recommend_keys, err) == 0 &&
        visit_read_limit(question, SUGGESTIONS_MAX, &limit, err) == 0 &&
        visit_begin(&visit, market, err) == 0)
        reply = suggest(&visit, limit);
    visit_end(&visit);
    return reply;
}
