#include "cli/apply_order.h"

#include "api/resources.h"
#include "base/map.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "compute/computation.h"
#include "contract/contract.h"
#include "refine/stream.h"

#include <ctype.h>

/* Of the documents that have one name. They keep their order, so that the last one stands. */
struct namesakes {
    size_t count, placed;
};

struct waiting {
    json_t *entry; /* NULL once it is placed */
    struct namesakes *namesakes;
    size_t turn; /* among those */
};

struct backlog {
    struct waiting *items;
    size_t count, capacity;
    struct map names;
};

/* What a document still waits for, from the least to the most binding. */
enum need {
    NEED_NOTHING,
    NEED_PERHAPS, /* a word of its query, which may as well be a column */
    NEED_SURELY,
};

static bool is_awaited(const struct backlog *backlog, const struct waiting *by, struct slice name)
{
    const struct namesakes *namesakes = map_find(&backlog->names, name);
    return namesakes && namesakes != by->namesakes && namesakes->placed < namesakes->count;
}

static bool next_word(const char **text, struct slice *word)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (!*text)
        return false;
    *text += strcspn(*text, letters);
    *word = (struct slice){*text, strspn(*text, letters)};
    *text += word->length;
    return word->length > 0;
}

static bool awaits_input(const struct backlog *backlog, const struct waiting *by,
                         const json_t *input)
{
    for (size_t i = 0; i < json_array_size(input); i++)
        if (awaits_input(backlog, by, json_array_get(input, i)))
            return true;
    return json_is_string(input) && is_awaited(backlog, by, slice_of(json_string_value(input)));
}

/* In any expression within `value`. */
static bool awaits_model(const struct backlog *backlog, const struct waiting *by, json_t *value)
{
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(value, key, member)
        if (awaits_model(backlog, by, member))
            return true;
    const char *text = json_string_value(value);
    for (struct slice word, before = {0}; next_word(&text, &word); before = word)
        if ((slice_is_any_case(before, "centre") || slice_is_any_case(before, "boundary")) &&
            is_awaited(backlog, by, word))
            return true;
    return false;
}

static bool awaits_table(const struct backlog *backlog, const struct waiting *by, const char *query)
{
    bool awaits = false;
    for (struct slice word; !awaits && next_word(&query, &word);) {
        char *table = slice_copy(word);
        for (char *at = table; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        char *ending = strrchr(table, '_');
        if (ending && stream_name_is_reserved(table))
            *ending = '\0';
        awaits = is_awaited(backlog, by, slice_of(table));
        free(table);
    }
    return awaits;
}

static enum need need_of(const struct backlog *backlog, const struct waiting *item)
{
    json_t *document = keys_get(item->entry, "document");
    if (awaits_input(backlog, item, keys_get(document, "input")) ||
        awaits_input(backlog, item, keys_get(document, "stream")) ||
        awaits_input(backlog, item, keys_get(document, "streams")) ||
        awaits_model(backlog, item, document))
        return NEED_SURELY;
    return awaits_table(backlog, item, keys_get_text(document, "query")) ? NEED_PERHAPS
                                                                         : NEED_NOTHING;
}

/* Places all that need nothing, or else only the first whose need is `borne`. */
static size_t place(struct backlog *backlog, enum need borne, json_t *ordered)
{
    size_t placed = 0;
    for (size_t i = 0; i < backlog->count && (placed == 0 || borne == NEED_NOTHING); i++) {
        struct waiting *item = &backlog->items[i];
        if (!item->entry || item->turn != item->namesakes->placed || need_of(backlog, item) > borne)
            continue;
        json_array_append(ordered, item->entry);
        item->entry = NULL;
        item->namesakes->placed++;
        placed++;
    }
    return placed;
}

static const struct kind *kind_of(const json_t *entry)
{
    const char *name = keys_get_text(keys_get(entry, "document"), "kind");
    const struct resource *resource = resource_find(name, &(struct error){0});
    return resource ? resource->kind : NULL;
}

static bool is_computation(const struct kind *kind)
{
    const struct kind *const *other = computation_kinds;
    while (*other && *other != kind)
        other++;
    return *other != NULL;
}

static void add_to_backlog(struct backlog *backlog, json_t *entry)
{
    struct slice name = slice_of(keys_get_text(keys_get(entry, "document"), "name"));
    struct namesakes *namesakes = map_find(&backlog->names, name);
    if (!namesakes)
        namesakes = map_add(&backlog->names, name, sizeof *namesakes);
    struct waiting item = {entry, namesakes, namesakes->count++};
    ARRAY_PUSH(backlog->items, backlog->count, backlog->capacity, item);
}

/* A contract can share what a computation writes, and a computation can read a contract's table. */
static void append_chains(json_t *ordered, const json_t *entries)
{
    struct backlog backlog = {0};
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (kind_of(json_array_get(entries, i)) == &contract_kind)
            add_to_backlog(&backlog, json_array_get(entries, i));
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (is_computation(kind_of(json_array_get(entries, i))))
            add_to_backlog(&backlog, json_array_get(entries, i));
    while (place(&backlog, NEED_NOTHING, ordered) > 0 ||
           place(&backlog, NEED_PERHAPS, ordered) > 0 || place(&backlog, NEED_SURELY, ordered) > 0)
        continue;
    free(backlog.items);
    map_clear(&backlog.names);
}

static void append_kind(json_t *ordered, const json_t *entries, const struct kind *kind)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (kind_of(json_array_get(entries, i)) == kind)
            json_array_append(ordered, json_array_get(entries, i));
}

json_t *apply_order(const json_t *entries)
{
    json_t *ordered = json_array();
    for (const struct resource *resource = resources; resource->kind; resource++) {
        if (resource->kind == &contract_kind)
            append_chains(ordered, entries);
        else if (!is_computation(resource->kind))
            append_kind(ordered, entries, resource->kind);
    }
    return ordered;
}
