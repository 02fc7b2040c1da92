#include "refine/offer.h"

#include "base/memory.h"

#include <utf8proc.h>

#define DESCRIPTION_BYTES_MAX 4096
#define TAG_BYTES_MAX 64

static const struct key offer_keys[] = {
    {"description", KEY_TEXT, false},
    {"tags", KEY_LIST, false},
    {"price", KEY_OBJECT, false},
    {"area", KEY_OBJECT, false},
    {"accept", KEY_BOOL | KEY_OBJECT, false},
    {0},
};

void offer_fold(struct buffer *out, struct slice text)
{
    utf8proc_uint8_t *folded = NULL;
    utf8proc_ssize_t length =
        utf8proc_map((const uint8_t *)text.data, (utf8proc_ssize_t)text.length, &folded,
                     UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_STRIPMARK | UTF8PROC_CASEFOLD);
    for (utf8proc_ssize_t i = 0; i < length; i++)
        buffer_append_byte(out, folded[i] == '.' || folded[i] == '-' ? '_' : folded[i]);
    free(folded);
}

static int parse_tags(struct offer *offer, const json_t *tags, struct error *err)
{
    if (json_array_size(tags) > OFFER_TAGS_MAX)
        return error_set(err, ERROR_INVALID, "there may be at most %d tags", OFFER_TAGS_MAX);
    for (size_t i = 0; i < json_array_size(tags); i++) {
        const char *given = json_string_value(json_array_get(tags, i));
        if (!given)
            return error_set(err, ERROR_INVALID,
                             "item %zu of \"tags\" is not text: put it in quotes", i + 1);
        struct slice tag = slice_trim(slice_of(given));
        if (tag.length == 0 || strlen(given) > TAG_BYTES_MAX || slice_contains(tag, ','))
            return error_set(err, ERROR_INVALID,
                             "item %zu of \"tags\" must be 1 to %d bytes long, with no comma",
                             i + 1, TAG_BYTES_MAX);
        struct buffer folded = {0};
        offer_fold(&folded, tag);
        offer->tags[offer->tag_count++] = buffer_text(&folded);
    }
    return 0;
}

static int parse_text(struct offer *offer, const char *description, struct error *err)
{
    struct slice words = slice_of(description ? description : "");
    if (words.length > DESCRIPTION_BYTES_MAX)
        return error_set(err, ERROR_INVALID, "\"description\" may be at most %d bytes long",
                         DESCRIPTION_BYTES_MAX);
    struct buffer text = {0};
    offer_fold(&text, words);
    for (size_t i = 0; i < offer->tag_count; i++)
        buffer_printf(&text, "\n%s", offer->tags[i]);
    offer->text = buffer_text(&text);
    return 0;
}

static int parse_given(struct offer *offer, json_t *given, struct error *err)
{
    json_t *accept = keys_get(given, "accept");
    json_t *area = keys_get(given, "area");
    offer->accept = json_is_false(accept) ? NULL : accept;
    offer->has_area = area != NULL;
    if (keys_check(given, offer_keys, err) < 0 || price_parse(&offer->price, given, err) < 0 ||
        (area && area_parse(&offer->area, area, err) < 0) ||
        parse_tags(offer, keys_get(given, "tags"), err) < 0)
        return -1;
    return parse_text(offer, keys_get_text(given, "description"), err);
}

int offer_parse(struct offer **offer, const json_t *body, struct error *err)
{
    json_t *given = json_deep_copy(keys_get(body, "offer"));
    *offer = given ? memory_new(1, sizeof **offer) : NULL;
    if (!given)
        return 0;
    (*offer)->given = given;
    return parse_given(*offer, given, err) < 0 ? error_prefix(err, "offer") : 0;
}

void offer_free(struct offer *offer)
{
    if (!offer)
        return;
    for (size_t i = 0; i < offer->tag_count; i++)
        free(offer->tags[i]);
    free(offer->text);
    json_decref(offer->given);
    free(offer);
}

bool offer_has_tag(const struct offer *offer, const char *folded)
{
    for (size_t i = 0; i < offer->tag_count; i++)
        if (strcmp(offer->tags[i], folded) == 0)
            return true;
    return false;
}
