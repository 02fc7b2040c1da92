/* Finding offers by name, words, tags and area. */
#include "base/memory.h"
#include "contract/market/internal.h"

#define PAGE_ITEMS 100
#define PAGE_ITEMS_MAX 1000
#define QUESTION_BYTES_MAX 256 /* of the words, and of the tags */

const struct key market_search_keys[] = {
    {"q", KEY_TEXT, false},
    {"tag", KEY_TEXT, false},
    {"area", KEY_TEXT | KEY_OBJECT, false},
    {"after", KEY_TEXT, false},
    {"limit", KEY_NUMBER | KEY_TEXT, false},
    {0},
};

struct search {
    struct buffer words, tags; /* each is folded, and ends with a NUL */
    bool has_area;
    struct area area;
    const char *after;
    size_t limit;
};

static int read_list(const json_t *question, const char *key, char separator, struct buffer *out,
                     struct error *err)
{
    const char *given = keys_get_text(question, key);
    if (!given)
        return 0;
    if (strlen(given) > QUESTION_BYTES_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" may be at most %d bytes long", key,
                         QUESTION_BYTES_MAX);
    struct buffer folded = {0};
    offer_fold(&folded, slice_of(given));
    for (struct slice rest = buffer_slice(&folded), part; slice_split(&rest, separator, &part);) {
        buffer_append_slice(out, slice_trim(part));
        if (slice_trim(part).length > 0)
            buffer_append_byte(out, '\0');
    }
    buffer_free(&folded);
    return 0;
}

static int read_question(struct search *search, json_t *question, struct error *err)
{
    json_t *area = keys_get(question, "area");
    const char *after = keys_get_text(question, "after");
    *search =
        (struct search){.has_area = area != NULL, .after = after ? after : "", .limit = PAGE_ITEMS};
    if (keys_check(question, market_search_keys, err) < 0 ||
        read_list(question, "q", ' ', &search->words, err) < 0 ||
        read_list(question, "tag", ',', &search->tags, err) < 0 ||
        (area && area_parse(&search->area, area, err) < 0))
        return -1;
    return visit_read_limit(question, PAGE_ITEMS_MAX, &search->limit, err);
}

static void fold_fields(struct buffer *out, const struct market *market,
                        const struct document *stream)
{
    struct schema *schema = listing_schema(market, stream);
    for (size_t i = READING_FIRST_FIELD; i < schema->count; i++) {
        offer_fold(out, slice_of(schema->columns[i].name));
        buffer_append_byte(out, '\n');
    }
    schema_release(schema);
}

static bool has_words(const struct market *market, const struct document *stream,
                      const struct buffer *words)
{
    struct buffer fields = {0};
    bool has_all = true;
    for (size_t at = 0; has_all && at < words->length; at += strlen(words->data + at) + 1) {
        const char *word = words->data + at;
        if (strstr(stream->name, word) || strstr(offer_of(stream)->text, word))
            continue;
        if (!fields.data)
            fold_fields(&fields, market, stream);
        has_all = strstr(buffer_text(&fields), word) != NULL;
    }
    buffer_free(&fields);
    return has_all;
}

static bool matches(const struct search *search, const struct market *market,
                    const struct document *stream)
{
    const struct offer *offer = offer_of(stream);
    if (!offer || strcmp(stream->name, search->after) <= 0 ||
        (search->has_area && !(offer->has_area && area_meets(&search->area, &offer->area))))
        return false;
    for (size_t at = 0; at < search->tags.length; at += strlen(search->tags.data + at) + 1)
        if (!offer_has_tag(offer, search->tags.data + at))
            return false;
    return has_words(market, stream, &search->words);
}

static json_t *list_page(const struct visit *visit, const struct search *search)
{
    const struct shelf *streams = snapshot_shelf(visit->snapshot, &stream_kind);
    struct listing listing = {.items = json_array(), .limit = search->limit};
    const char *last = NULL;
    bool has_more = false;
    for (size_t i = 0; i < streams->count && !has_more; i++) {
        const struct document *stream = streams->documents[i];
        if (!matches(search, visit->market, stream))
            continue;
        has_more = listing_is_full(&listing);
        if (!has_more) {
            listing_add(&listing, visit, stream);
            last = stream->name;
        }
    }
    return json_pack("{so ss?}", "items", listing.items, "next", has_more ? last : NULL);
}

json_t *market_search(const struct market *market, json_t *question, struct error *err)
{
    struct search search;
    struct visit visit = {0};
    json_t *reply = NULL;
    if (read_question(&search, question, err) == 0 && visit_begin(&visit, market, err) == 0)
        reply = list_page(&visit, &search);
    visit_end(&visit);
    buffer_free(&search.words);
    buffer_free(&search.tags);
    return reply;
}

json_t *market_find(const struct market *market, const char *name, struct error *err)
{
    struct visit visit;
    json_t *reply = NULL;
    if (visit_begin(&visit, market, err) == 0) {
        const struct document *stream = snapshot_find(visit.snapshot, &stream_kind, name);
        if (stream && offer_of(stream))
            reply = listing_describe(&visit, stream);
        else
            visit_refuse_unknown(name, err);
    }
    visit_end(&visit);
    return reply;
}
